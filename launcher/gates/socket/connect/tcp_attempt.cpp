#include "launcher/gates/socket/connect/tcp_attempt.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include "launcher/gates/socket/connect/dial.hpp"
#include "launcher/gates/socket/connect/judged_requests.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

std::vector<Endpoint> at_port(const std::vector<Address>& addresses, uint16_t port) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(addresses.size());
  for (const auto& address : addresses) endpoints.push_back({address, port});
  return endpoints;
}

}  // namespace

TcpAttempt::TcpAttempt(NetworkCore& core, WaitingCallPtr call, HeldPtr socket, bool waits, OnEnd on_end)
    : core_(core),
      call_(std::move(call)),
      target_(call_->target()),
      socket_(std::move(socket)),
      waits_(waits),
      on_end_(std::move(on_end)) {}

void TcpAttempt::start(const SocketAddress& address, bool listens_inside) {
  address_ = address;
  caller_ = core_.hosts.caller_of(target_);
  step([&] { return choose_route(listens_inside); });
}

// An error with a code is the network's, and goes to the client as it is. Any other is explained.
void TcpAttempt::step(const std::function<Result<>()>& work) {
  const auto self = shared_from_this();
  if (!on_end_) return;
  const auto done = work();
  if (done) return;
  if (call_ && rendezvous_) disconnect(fd());
  if (done.error().code == 0 || done.error().code == EMFILE) {
    const auto target = Destination::of(address_.endpoint().value_or(Endpoint{})).text();
    passes(core_.hosts.record(route_.ruling ? route_.destination.text() : target, caller_,
                              {.reason = done.error().message}));
    return;
  }
  const bool told = call_ != nullptr;
  answer(done.error().code);
  end(told ? Outcome::failed : Outcome::in_progress);
}

Result<> TcpAttempt::choose_route(bool listens_inside) {
  Endpoint endpoint = *address_.endpoint();
  if (endpoint.address.is_unspecified()) {
    endpoint.address = endpoint.address.as_destination();
    address_ = SocketAddress::of(endpoint, socket_->family);
  }
  // Port 0 means "any" to the rules, and reaches nothing.
  if (endpoint.port == 0) return system_failure("connect", ECONNREFUSED);
  if (listens_inside) return connect_in_place();
  route_ = TRY(core_.router.route(endpoint, caller_, core_.is_private()));
  if (route_.way == Route::Way::closed_port) {
    address_ = SocketAddress::of({endpoint.address, 0}, socket_->family);
    return connect_in_place();
  }
  if (route_.way == Route::Way::direct && !route_.ruling && !core_.is_private())
    TRY(go_by_loopback(endpoint));
  if (!route_.needs_lookup) addresses_ = {endpoint.address};
  if (!route_.ruling) return go();
  if (route_.ruling->decision == Decision::allow) return look_up();
  if (core_.hosts.follows_a_refusal(caller_, route_.destination, endpoint.address))
    return system_failure("connect", EPERM);

  question_ = core_.hosts.ask(route_.destination, caller_, *route_.ruling, [this](const Verdict& verdict) {
    recorded_ = true;
    if (!verdict.allowed) core_.hosts.note_refusal(caller_, route_.destination, address_.endpoint()->address);
    step([&] { return passes(verdict) ? look_up() : Result<>{}; });
  });
  if (!recorded_) park_before_packets();
  return {};
}

// The sandbox's own listener may hear only the loopback interface, whichever address of this host it has.
Result<> TcpAttempt::go_by_loopback(const Endpoint& endpoint) {
  if (endpoint.address.is_loopback() || !TRY(core_.local.listeners_at(endpoint)).at(0).is_on_loopback)
    return {};
  if (endpoint.address.is_v4()) return bind_to_loopback(fd());
  address_ = SocketAddress::of({Address::loopback(false), endpoint.port});
  return {};
}

Result<> TcpAttempt::look_up() {
  if (!route_.needs_lookup || route_.proxy != nullptr) return go();
  core_.names.resolve(route_.destination.name, [weak = weak_from_this()](const Lookup& lookup) {
    if (const auto self = weak.lock()) self->step([&] { return self->take_addresses(lookup); });
  });
  if (route_.needs_lookup) park_before_packets();
  return {};
}

Result<> TcpAttempt::take_addresses(const Lookup& lookup) {
  route_.needs_lookup = false;
  addresses_ = lookup.addresses;
  if (const auto objection = TRY(core_.router.keep_allowed(route_, caller_, addresses_))) {
    passes(core_.hosts.record(route_.destination.text(), caller_, *objection));
    return {};
  }
  if (route_.ruling)
    core_.hosts.report_addresses(route_.destination, addresses_, caller_.standing(), *route_.ruling);
  if (addresses_.empty()) {
    if (call_)
      std::exchange(call_, nullptr)->refuse(route_.destination.name + " does not resolve", EHOSTUNREACH);
    end(Outcome::failed);
    return {};
  }
  return go();
}

Result<> TcpAttempt::go() {
  if (route_.ruling && !recorded_ &&
      !passes(core_.hosts.record(route_.destination.text(), caller_, *route_.ruling))) {
    return {};
  }
  if (route_.way == Route::Way::direct && !core_.is_private()) return connect_in_place();
  TRY(begin_relay());
  wait_or_return();
  return {};
}

Result<> TcpAttempt::connect_in_place() {
  {
    const auto acting = TRY(target_.act_as());
    const int error = start_connect(fd(), address_);
    if (error != 0 && error != EINPROGRESS) return system_failure("connect", error);
  }
  TRY(await_handshake());
  wait_or_return();
  return {};
}

Result<> TcpAttempt::begin_relay() {
  rendezvous_ = TRY(core_.begin_rendezvous(fd(), *address_.endpoint()));
  if (route_.way == Route::Way::dns) {
    TRY(core_.dns.serve(TRY(rendezvous_->complete(fd())), caller_));
    return await_handshake();
  }
  if (route_.proxy == nullptr) {
    dial_ = dial(core_.loop, target_, at_port(addresses_, route_.destination.port),
                 [this](Result<Fd> upstream) { step([&] { return join(std::move(upstream)); }); });
  } else if (const auto& server = route_.proxy->server; server.name.empty()) {
    dial_proxy({DnsCode::ok, {server.address}});
  } else {
    core_.names.resolve(server.name, [weak = weak_from_this()](const Lookup& lookup) {
      if (const auto self = weak.lock()) self->dial_proxy(lookup);
    });
  }
  return {};
}

void TcpAttempt::dial_proxy(const Lookup& lookup) {
  if (lookup.addresses.empty()) return step([] { return fail("the company proxy's name does not resolve"); });
  const auto endpoints = at_port(lookup.addresses, route_.proxy->server.port);
  for (const auto& endpoint : endpoints) {
    // It would be given the proxy's password.
    if (core_.router.leads_inside(endpoint).value_or(true)) {
      return step([] { return fail("a process of the sandbox listens at the company proxy's address"); });
    }
  }
  dial_ = dial(core_.loop, target_, endpoints,
               [this](Result<Fd> proxy_socket) { tunnel(std::move(proxy_socket)); });
}

void TcpAttempt::tunnel(Result<Fd> proxy_socket) {
  const auto self = shared_from_this();
  if (!proxy_socket) return step([&] { return fail("the company proxy: {}", proxy_socket.error().message); });
  if (!route_.proxy->tunnels) return step([&] { return join(std::move(proxy_socket)); });
  tunnel_ = core_.relay.open_tunnel(
      std::move(*proxy_socket), route_.destination,
      [this](Result<Fd> upstream) { step([&] { return join(std::move(upstream)); }); });
}

Result<> TcpAttempt::join(Result<Fd> upstream) {
  RelayJob job = core_.router.relay_job(route_, caller_, addresses_);
  if (route_.way == Route::Way::direct) job.check_host = nullptr;
  job.upstream = TRY(std::move(upstream));
  job.client = TRY(rendezvous_->complete(fd()));
  if (route_.proxy != nullptr) core_.router.note_proxy_took(route_.destination);
  job.to_plain_proxy = route_.proxy != nullptr && !route_.proxy->tunnels;
  judge_requests_of(job, core_, caller_, target_, route_.proxy);
  TRY(core_.relay.carry(std::move(job)));
  return await_handshake();
}

Result<> TcpAttempt::await_handshake() {
  if (!call_ || !waits_) {
    answer(EINPROGRESS);
    end(Outcome::in_progress);
    return {};
  }
  const auto conclude = [this]() -> Result<> {
    if (const int error = take_socket_error(fd()); error != 0) {
      disconnect(fd());
      return system_failure("connect", error);
    }
    // The kernel takes a connect that did not wait for unreported, and would let the next one succeed. This
    // comes before the answer, since it makes the caller's socket non-blocking for a moment.
    if (core_.is_private() && is_connected(fd())) start_connect(fd(), address_);
    answer(0);
    end(Outcome::connected);
    return {};
  };
  if (is_ready(fd(), POLLOUT)) return conclude();
  handshake_ = TRY(core_.loop.watch(fd(), EPOLLOUT, [this, conclude](uint32_t) { step(conclude); }));
  return {};
}

// From its first SYN on, a connect outlasts its call, as the kernel's does.
void TcpAttempt::wait_or_return() {
  if (!call_) return;
  // A proxy's refusal can be explained only to a call that is still waiting.
  constexpr std::chrono::seconds time_for_proxy(1);
  const bool proxy_may_refuse = route_.proxy != nullptr && !core_.router.proxy_took(route_.destination);
  if (!waits_ && !proxy_may_refuse) return answer(EINPROGRESS);
  const auto carry_on_alone = [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) return;
    self->call_ = nullptr;
    if (self->handshake_) self->end(Outcome::in_progress);
  };
  call_->park(waits_ ? Call::Interruption::any_signal : Call::Interruption::ending_signals, carry_on_alone);
  if (const auto timeout = waits_ ? timeout_of(fd(), SO_SNDTIMEO) : time_for_proxy) {
    deadline_ = core_.loop.after(*timeout, [this, carry_on_alone] {
      answer(EINPROGRESS);
      carry_on_alone();
    });
  }
}

bool TcpAttempt::passes(const Verdict& verdict) {
  if (verdict.allowed) return true;
  if (call_) std::exchange(call_, nullptr)->refuse(verdict.refusal);
  end(Outcome::failed);
  return false;
}

void TcpAttempt::park_before_packets() {
  if (!call_) return;
  call_->park(Call::Interruption::ending_signals, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->end(Outcome::withdrawn);
  });
}

void TcpAttempt::answer(int error) {
  const WaitingCallPtr call = std::exchange(call_, nullptr);
  if (call && error == 0) call->succeed();
  if (call && error != 0) call->fail(error);
}

void TcpAttempt::end(Outcome outcome) {
  const auto self = shared_from_this();
  if (const auto on_end = std::exchange(on_end_, nullptr)) on_end(outcome);
}

}  // namespace execgate
