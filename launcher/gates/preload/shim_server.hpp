#pragma once

#include <map>

#include "launcher/gates/preload/hooked_call.hpp"
#include "launcher/gates/preload/shim_lineages.hpp"

namespace execgate {

// Receives the shim's calls and routes each to its gate, as the Listener does with the kernel's.
class ShimServer {
 public:
  // An error that is returned fails the call: silently where it has a code, and otherwise with its message.
  using Handler = std::function<Result<>(const HookedCallPtr&)>;

  ShimServer(EventLoop& loop, ShimLineages& lineages) : loop_(loop), lineages_(lineages) {}
  // `listener` says where refusal lines go.
  Result<> listen_at(const std::string& path, const Listener& listener);
  void on(ShimKind kind, Handler handler) { handlers_.at(kind) = std::move(handler); }

 private:
  struct Arriving {
    HookedCall::Request request;
    Subscription watch{};
  };
  void watch_for_calls();
  void accept_call();
  void receive(int channel);
  Result<> read_more(HookedCall::Request& request);
  Result<> dispatch(const HookedCallPtr& call);

  EventLoop& loop_;
  ShimLineages& lineages_;
  const Listener* listener_ = nullptr;
  TargetContext context_;
  Fd socket_;
  Subscription watch_;
  std::map<int, Arriving> arriving_;
  std::array<Handler, shim_kinds> handlers_;
};

}  // namespace execgate
