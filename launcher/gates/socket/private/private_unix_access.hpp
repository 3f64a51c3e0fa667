#pragma once

#include <list>

#include "engine/files/path_rules.hpp"
#include "launcher/gates/socket/connect/unix_access.hpp"
#include "launcher/gates/socket/private/own_network.hpp"

namespace execgate {

// In the private view, the sandbox's own Unix sockets are those of its network.
class PrivateUnixAccess : public UnixAccess {
 public:
  PrivateUnixAccess(HostArbiter& hosts, LocalHost& local, Rules rules, OwnNetwork& network,
                    Words private_folders)
      : UnixAccess(hosts, local, std::move(rules)),
        network_(network),
        private_folders_(std::move(private_folders)) {}

  // What a program sent just before the end still goes out.
  ~PrivateUnixAccess() override;

  // The host's abstract names mean nothing inside. This binds one there, and passes its datagrams on.
  Result<> forward_datagrams(EventLoop& loop, const Entry& abstract_name);

 private:
  Result<ListedSockets> own_sockets_at(std::string_view name, int file, int type) override;
  Result<Fd> open_on_host(const Target& target, std::string_view path) override;
  bool is_private_folder(std::string_view place) const override;

  struct Forwarder {
    std::string name;  // with a leading @
    Fd inside;
    Fd outside;
    Subscription watch{};
    bool recorded = false;
  };
  bool pass_on(Forwarder& forwarder);

  OwnNetwork& network_;
  Words private_folders_;
  std::list<Forwarder> forwarders_;
};

// A datagram goes to a Unix path with no call that could be judged. These are the real paths of the host's
// datagram sockets that the rules refuse, in what is granted. Where Landlock can close them, none.
Result<Words> refused_datagram_sockets(const Policy& policy, const PathRules& files);

// The same whatever Landlock can do, since it does not confine an engine.
Result<Words> all_refused_datagram_sockets(const Policy& policy, const PathRules& files);

}  // namespace execgate
