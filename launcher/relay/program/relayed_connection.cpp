#include "launcher/relay/program/relayed_connection.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include "engine/http/stream_check.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

std::string refusal_for(StreamCheck::Protocol protocol, const std::string& refusal) {
  if (protocol == StreamCheck::Protocol::tls) return {21, 3, 3, 0, 2, 2, 49};  // a fatal access_denied alert
  const auto body = fmt::format("execgate: {}\n", refusal);
  return fmt::format(
      "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: "
      "close\r\n\r\n{}",
      body.size(), body);
}

class RelayedConnection : public std::enable_shared_from_this<RelayedConnection> {
 public:
  RelayedConnection(asio::io_context& context, RelayCommons& commons, RelayJob job)
      : context_(context),
        commons_(commons),
        job_(std::move(job)),
        check_({job_.check_host, job_.needs_name, job_.proxy}),
        client_(context),
        upstream_(context) {
    ++commons_.connections;
  }
  ~RelayedConnection() {
    if (sending_ && client_.is_open()) abort();
    end_sending();
    for (const Flow* flow : {&outward_, &inward_}) {
      if (flow->piped > 0) commons_.pipes.write_off();
    }
    if (--commons_.connections == 0) commons_.pipes.close_spare();
  }

  void start() {
    if (!adopt(client_, job_.client) || !adopt(upstream_, job_.upstream)) return abort();
    wait(outward_, client_, Descriptor::wait_read);
    wait(inward_, upstream_, Descriptor::wait_read);
  }

 private:
  struct Flow {
    Descriptor& from;
    Descriptor& to;
    std::string copied{};  // bytes that were checked, or found no pipe
    PipePool::Pipe pipe{};
    size_t piped = 0;
    bool ended = false;
  };

  static bool adopt(Descriptor& descriptor, Fd& fd) {
    boost::system::error_code error;
    if (descriptor.assign(fd.get(), error)) return false;
    fd.release();
    return true;
  }

  void wait(Flow& flow, Descriptor& descriptor, Descriptor::wait_type event) {
    descriptor.async_wait(event, [self = shared_from_this(), &flow](const boost::system::error_code& error) {
      if (!error && self->client_.is_open()) self->pump(flow);
    });
  }

  // A few rounds at a time, so that one fast transfer starves no other.
  void pump(Flow& flow) {
    for (int round = 0; round < 4; ++round) {
      const bool writing = !flow.copied.empty() || flow.piped > 0;
      const ssize_t moved = writing ? drain(flow) : fill(flow);
      if (!client_.is_open()) return;
      if (moved > 0 && &flow == &outward_) commons_.made_progress = true;
      if (moved > 0) continue;
      if (moved == 0 && !writing) return end(flow);
      if (errno != EAGAIN) return writing ? stop_writing(flow) : abort();
      return writing ? wait(flow, flow.to, Descriptor::wait_write)
                     : wait(flow, flow.from, Descriptor::wait_read);
    }
    asio::post(context_, [self = shared_from_this(), &flow] {
      if (self->client_.is_open()) self->pump(flow);
    });
  }

  ssize_t fill(Flow& flow) {
    if (&flow == &outward_ && job_.check_host && !check_.is_finished()) return read_and_check();
    auto pipe = commons_.pipes.take();
    if (!pipe) {
      const ssize_t size = receive(flow.from);
      if (size > 0) flow.copied.assign(commons_.buffer.data(), size);
      return size;
    }
    const ssize_t size = splice(flow.from.native_handle(), nullptr, pipe->in.get(), nullptr,
                                PipePool::capacity, SPLICE_F_NONBLOCK);
    if (size <= 0) {
      commons_.pipes.give_back(std::move(*pipe));
    } else {
      flow.pipe = std::move(*pipe);
      flow.piped = size;
    }
    return size;
  }

  ssize_t receive(Descriptor& side) {
    return recv(side.native_handle(), commons_.buffer.data(), commons_.buffer.size(), 0);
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
    if (flow.piped == 0) commons_.pipes.give_back(std::move(flow.pipe));
    return size;
  }

  ssize_t read_and_check() {
    const ssize_t size = receive(client_);
    if (const auto whole = size == 0 ? check_.end() : Result<>{}; !whole) refuse(whole.error());
    if (size <= 0) return size;
    auto cleared = check_.feed({commons_.buffer.data(), static_cast<size_t>(size)});
    if (!cleared) {
      refuse(cleared.error());
    } else if (check_.is_plainly_tls() && commons_.credentials.covers(tls_host(), job_.destination.port)) {
      commons_.credentials.serve(context_, {Fd(client_.release()), Fd(upstream_.release()), tls_host(),
                                            job_.destination.port, std::move(*cleared)});
    } else {
      outward_.copied = std::move(*cleared);
    }
    return size;
  }

  void refuse(const Error& cause) {
    const auto refusal = refusal_for(check_.protocol(), job_.on_refused(cause.message));
    send(client_.native_handle(), refusal.data(), refusal.size(), MSG_NOSIGNAL);
    close();
  }

  std::string tls_host() const {
    return check_.server_name().empty() ? job_.destination.host() : check_.server_name();
  }

  // Returns whether it is the outward flow, and the inward one goes on.
  bool finish(Flow& flow) {
    flow.ended = true;
    if (&flow == &outward_) end_sending();
    if (outward_.ended && inward_.ended) close();
    return &flow == &outward_ && !inward_.ended;
  }

  void end(Flow& flow) {
    shutdown(flow.to.native_handle(), SHUT_WR);
    if (!finish(flow)) return;
    // A client that has closed for good shows only as a failed keep-alive.
    client_.async_wait(Descriptor::wait_error,
                       [weak = weak_from_this()](const boost::system::error_code& error) {
                         const auto self = weak.lock();
                         if (!error && self && take_socket_error(self->client_.native_handle()) != 0)
                           self->abort();
                       });
  }

  // The peer is gone, but the other flow must still deliver what it said last.
  void stop_writing(Flow& flow) {
    constexpr ssize_t most_discarded = 1 << 20;
    if (finish(flow)) discard_from_client(most_discarded);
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

  // Both sides see a reset, so that neither takes a broken transfer for a whole one.
  void abort() {
    const linger at_once{1, 0};
    for (Descriptor* side : {&client_, &upstream_}) {
      setsockopt(side->native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    }
    close();
  }

  void close() {
    boost::system::error_code ignored;
    for (Descriptor* side : {&client_, &upstream_}) std::ignore = side->close(ignored);
  }

  void end_sending() {
    if (!std::exchange(sending_, false)) return;
    const std::lock_guard lock(commons_.mutex);
    if (--commons_.still_sending == 0) commons_.sending_ended.notify_all();
  }

  asio::io_context& context_;
  RelayCommons& commons_;
  RelayJob job_;
  StreamCheck check_;
  Descriptor client_, upstream_;
  Flow outward_{client_, upstream_};
  Flow inward_{upstream_, client_};
  bool sending_ = true;
};

}  // namespace

void start_relayed_connection(asio::io_context& context, RelayCommons& commons, RelayJob job) {
  std::make_shared<RelayedConnection>(context, commons, std::move(job))->start();
}

}  // namespace execgate
