#include "launcher/relay/program/relayed_connection.hpp"

#include <sys/socket.h>

#include <boost/asio/post.hpp>

#include "engine/http/conversation.hpp"
#include "engine/http/stream_check.hpp"
#include "launcher/relay/program/interception.hpp"
#include "launcher/relay/program/socket_options.hpp"

namespace execgate::relay {
namespace {

std::optional<ProxyForm> proxy_form(const Shared& shared, const Carry& order) {
  if (!order.to_plain_proxy) return std::nullopt;
  return ProxyForm{order.destination.text(), shared.proxy_logins.for_plain_requests};
}

// The supervisor has set both sockets to reset when they are closed, also by this process's death, so that
// neither side takes a broken transfer for a whole one. That is undone for each as its stream ends.
class RelayedConnection : public std::enable_shared_from_this<RelayedConnection> {
 public:
  RelayedConnection(Shared& shared, Job job, const Carry& order, Fd client, Fd upstream)
      : shared_(shared),
        job_(std::move(job)),
        order_(order),
        check_({[this](std::string_view host) { note_host(host); }, order.needs_name,
                proxy_form(shared, order)}),
        client_(shared.watch(std::move(client))),
        upstream_(shared.watch(std::move(upstream))),
        inspection_(order.inspection) {
    ++shared_.connections;
  }
  ~RelayedConnection() {
    for (const Flow* flow : {&outward_, &inward_}) {
      if (flow->piped > 0) shared_.pipes.note_closed();
    }
    if (--shared_.connections == 0) shared_.pipes.close_spare();
  }

  void start() {
    wait(outward_, client_, Descriptor::wait_read);
    job_.on_cancel([this] { abort(); });
    if (!order_.inspection.is_required()) return wait(inward_, upstream_, Descriptor::wait_read);
    upstream_.async_wait(Descriptor::wait_read, [weak = weak_from_this()](boost::system::error_code error) {
      if (const auto self = weak.lock(); self && !error) self->refuse_greeting();
    });
  }

 private:
  struct Flow {
    Descriptor& from;
    Descriptor& to;
    std::string copied{};  // bytes that were checked, or found no pipe
    PipePool::Pipe pipe{};
    size_t piped = 0;
    bool is_bulky = false;  // enough has come at once to be worth a pipe
    bool ended = false;
  };

  void wait(Flow& flow, Descriptor& descriptor, Descriptor::wait_type event) {
    descriptor.async_wait(event, [self = shared_from_this(), &flow](const boost::system::error_code& error) {
      if (!error && self->client_.is_open()) self->pump(flow);
    });
  }

  // A few rounds at a time, so that one fast transfer starves no other.
  void pump(Flow& flow) try {
    for (int round = 0; round < 4; ++round) {
      if (&flow == &outward_ && awaits_verdict_) return;
      const bool writing = !flow.copied.empty() || flow.piped > 0;
      const ssize_t moved = writing ? drain(flow) : fill(flow);
      if (!client_.is_open() || (&flow == &outward_ && awaits_verdict_)) return;
      if (moved > 0 && &flow == &outward_) shared_.made_progress = true;
      if (moved > 0) continue;
      if (moved == 0 && !writing) return end(flow);
      if (errno != EAGAIN) return writing ? stop_writing(flow) : abort();
      return writing ? wait(flow, flow.to, Descriptor::wait_write)
                     : wait(flow, flow.from, Descriptor::wait_read);
    }
    asio::post(*shared_.context, [self = shared_from_this(), &flow] {
      if (self->client_.is_open()) self->pump(flow);
    });
  } catch (const std::exception&) {
    abort();
    throw;
  }

  ssize_t fill(Flow& flow) {
    if (&flow == &outward_ && order_.checks_hosts && !check_.is_finished()) return read_and_check();
    auto pipe = flow.is_bulky ? shared_.pipes.take() : std::nullopt;
    if (!pipe) {
      constexpr ssize_t bulk = 16 << 10;
      const ssize_t size = receive(flow.from);
      flow.is_bulky |= size >= bulk;
      if (size > 0) flow.copied.assign(shared_.buffer.data(), size);
      return size;
    }
    const ssize_t size = splice(flow.from.native_handle(), nullptr, pipe->in.get(), nullptr,
                                PipePool::capacity, SPLICE_F_NONBLOCK);
    if (size <= 0) {
      shared_.pipes.give_back(std::move(*pipe));
    } else {
      flow.pipe = std::move(*pipe);
      flow.piped = size;
    }
    return size;
  }

  ssize_t receive(Descriptor& side) {
    return recv(side.native_handle(), shared_.buffer.data(), shared_.buffer.size(), 0);
  }

  ssize_t drain(Flow& flow) {
    if (!flow.copied.empty()) {
      const ssize_t size =
          send(flow.to.native_handle(), flow.copied.data(), flow.copied.size(), MSG_NOSIGNAL);
      if (size > 0) flow.copied = flow.copied.substr(size);
      return size;
    }
    const ssize_t size =
        splice(flow.pipe.out.get(), nullptr, flow.to.native_handle(), nullptr, flow.piped, SPLICE_F_NONBLOCK);
    if (size > 0) flow.piped -= size;
    if (flow.piped == 0) shared_.pipes.give_back(std::move(flow.pipe));
    return size;
  }

  ssize_t read_and_check() {
    const ssize_t size = receive(client_);
    if (const auto whole = size == 0 ? check_.end() : Result<>{}; !whole) refuse(whole.error().message);
    // With nothing asked, there is nothing to wait for.
    if (size == 0 && order_.inspection.is_required() && !awaits_verdict_) close_in_good_order();
    if (size <= 0) return size;
    const std::string_view bytes(shared_.buffer.data(), size);
    if (!std::exchange(has_read_, true) && takes_as_plain_http(bytes)) {
      hand_over(order_.destination, std::string(bytes), false);
    } else if (auto passed = check_.feed(bytes)) {
      outward_.copied = std::move(*passed);
      judge_hosts();
    } else {
      refuse(passed.error().message);
    }
    return size;
  }

  bool takes_as_plain_http(std::string_view first_bytes) const {
    constexpr char tls_handshake = 22;
    if (first_bytes.front() == tls_handshake) return false;
    if (!order_.inspection.has_reports || order_.inspection.is_required())
      return order_.inspection.is_required();
    if (may_start_conversation(first_bytes, order_.destination)) return true;
    Supervisor::tell(Unseen{job_.number(), order_.destination, "it is no HTTP/1 request for this host"});
    return false;
  }

  // Where the server speaks first, the client would wait for ever. A web server may say that it is tired.
  void refuse_greeting() {
    if (!client_.is_open() || awaits_verdict_) return;
    constexpr char tls_alert = 21;
    const ssize_t size = receive(upstream_);
    if (size < 0 && errno == EAGAIN) return;
    if (size <= 0 || shared_.buffer[0] == tls_alert || shared_.buffer[0] == 'H') return close_in_good_order();
    refuse("Requests to it are inspected, so it must be spoken to in HTTP.");
  }

  // The connection's own destination has had its verdict.
  void note_host(std::string_view host) {
    const auto named = Destination::parse(host);
    const Destination& own = order_.destination;
    const bool is_own = named && named->host() == own.host() && (named->port == 0 || named->port == own.port);
    // No host's name is longer, and the verdict on what is left is a refusal.
    constexpr size_t max_shown = 300;
    if (!is_own && !host.empty()) unjudged_.emplace_back(host.substr(0, max_shown));
  }

  // Until this is done, the outward flow rests.
  void judge_hosts() {
    if (unjudged_.empty()) return choose_way();
    ask(AskHost{job_.number(), unjudged_.back()}, [this](const Verdict& verdict) {
      const std::string host = std::move(unjudged_.back());
      unjudged_.pop_back();
      if (!verdict.refusal.empty()) return tell_client(verdict.refusal);
      inspection_ = verdict.inspection;
      if (inspection_.is_required() && !check_.is_plainly_tls()) {
        return refuse(fmt::format(
            "Requests to {} are inspected, which needs a connection of their own, made by that name.", host));
      }
      judge_hosts();
      if (client_.is_open() && !awaits_verdict_) pump(outward_);
    });
  }

  void choose_way() {
    if (order_.inspection.is_required() && check_.is_finished() &&
        !(check_.is_plainly_tls() && inspection_.is_required())) {
      return refuse("Requests to it are inspected, so its TLS must name it.");
    }
    if (order_.inspection.is_required() && !check_.is_finished() &&
        (!outward_.copied.empty() || check_.protocol() == StreamCheck::Protocol::http)) {
      return refuse("Requests to it are inspected, so it must be spoken to in HTTP.");
    }
    if (!check_.is_plainly_tls()) return;
    Destination host = order_.destination;
    if (!check_.server_name().empty()) host.name = check_.server_name();
    if (inspection_.has_secret || inspection_.is_required() ||
        (inspection_.has_reports && can_report_on(host)))
      hand_over(host, std::move(outward_.copied), true);
  }

  bool can_report_on(const Destination& host) const {
    if (!check_.takes_http_1())
      Supervisor::tell(Unseen{job_.number(), host, "its client does not speak HTTP/1"});
    return check_.takes_http_1() && shared_.authority && !shared_.left_alone.contains(host.text());
  }

  void hand_over(const Destination& host, std::string client_bytes, bool is_tls) {
    intercept(shared_,
              {std::move(job_), Fd(client_.release()), Fd(upstream_.release()), host, inspection_, is_tls,
               is_tls ? std::nullopt : proxy_form(shared_, order_), std::move(client_bytes)});
  }

  void ask(const Report& question, Supervisor::OnVerdict on_verdict) {
    awaits_verdict_ = true;
    shared_.supervisor.ask(
        job_.number(), question,
        [self = shared_from_this(), on_verdict = std::move(on_verdict)](const Verdict& verdict) {
          self->awaits_verdict_ = false;
          if (self->client_.is_open()) on_verdict(verdict);
        });
  }

  void refuse(const std::string& cause) {
    ask(Refused{job_.number(), cause}, [this](const Verdict& verdict) { tell_client(verdict.refusal); });
  }

  void tell_client(const std::string& refusal) {
    const std::string access_denied{21, 3, 3, 0, 2, 2, 49};  // a fatal alert
    const std::string reply =
        check_.protocol() == StreamCheck::Protocol::tls ? access_denied : own_reply("403 Forbidden", refusal);
    send(client_.native_handle(), reply.data(), reply.size(), MSG_NOSIGNAL);
    close_in_good_order();
  }

  // Returns whether it is the outward flow, and the inward one goes on.
  bool finish(Flow& flow) {
    flow.ended = true;
    if (&flow == &outward_) sending_.set(false);
    if (outward_.ended && inward_.ended) close_in_good_order();
    return &flow == &outward_ && !inward_.ended;
  }

  void end(Flow& flow) {
    shutdown(flow.to.native_handle(), SHUT_WR);
    reset_at_close(flow.to.native_handle(), false);
    if (!finish(flow)) return;
    // A client that has closed for good shows only as a failed keep-alive.
    client_.async_wait(Descriptor::wait_error,
                       [weak = weak_from_this()](const boost::system::error_code& error) {
                         const auto self = weak.lock();
                         if (!error && self && has_failed(self->client_.native_handle())) self->abort();
                       });
  }

  // The peer is gone, but the other flow must still deliver what it said last.
  void stop_writing(Flow& flow) {
    constexpr ssize_t max_discarded = 1 << 20;
    if (finish(flow)) discard_from_client(max_discarded);
  }

  // A client that only writes would otherwise wait for ever.
  void discard_from_client(ssize_t left) {
    client_.async_wait(Descriptor::wait_read,
                       [self = shared_from_this(), left](const boost::system::error_code& error) {
                         if (error || !self->client_.is_open()) return;
                         const ssize_t size = self->receive(self->client_);
                         if (size > left || (size < 0 && errno != EAGAIN)) return self->abort();
                         if (size != 0) self->discard_from_client(left - std::max<ssize_t>(size, 0));
                       });
  }

  void abort() { close(true); }
  void close_in_good_order() { close(false); }
  void close(bool resets) {
    boost::system::error_code ignored;
    for (Descriptor* side : {&client_, &upstream_}) {
      reset_at_close(side->native_handle(), resets);
      std::ignore = side->close(ignored);
    }
  }

  Shared& shared_;
  Job job_;
  Carry order_;
  StreamCheck check_;
  Descriptor client_, upstream_;
  Inspection inspection_;  // of the host that was named last
  Words unjudged_;
  Flow outward_{client_, upstream_};
  Flow inward_{upstream_, client_};
  Sending sending_{shared_};
  bool has_read_ = false, awaits_verdict_ = false;
};

}  // namespace

void carry_connection(Shared& shared, Job job, const Carry& order, Fd client, Fd upstream) {
  std::make_shared<RelayedConnection>(shared, std::move(job), order, std::move(client), std::move(upstream))
      ->start();
}

}  // namespace execgate::relay
