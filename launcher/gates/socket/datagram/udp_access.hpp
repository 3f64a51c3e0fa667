#pragma once

#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {

struct SendOutcome {
  int error = 0;
  std::string refusal{};  // for a process's first refusal of each destination
};

// Judges and records where datagrams go outside the sandbox.
class UdpAccess {
 public:
  // The real endpoints, in the order to try them. There are none where the outcome is an error.
  using OnAdmitted = std::function<void(const SendOutcome&, const std::vector<Endpoint>&)>;

  UdpAccess(HostArbiter& hosts, LocalHost& local, NameService& names)
      : hosts_(hosts), local_(local), names_(names) {}

  // Records nothing.
  bool allows(const Endpoint& endpoint, const Caller& caller);
  // `on_admitted` runs at once, unless a name that is allowed must be looked up.
  void admit(const Endpoint& endpoint, const Caller& caller, const OnAdmitted& on_admitted);

 private:
  SendOutcome record(const Destination& destination, const Caller& caller, const Ruling& ruling);

  HostArbiter& hosts_;
  LocalHost& local_;
  NameService& names_;
  std::set<std::tuple<std::string, Decision, pid_t>> recorded_;
};

}  // namespace execgate
