#pragma once

#include <list>

#include "launcher/decide/control_client.hpp"
#include "launcher/decide/desk.hpp"

namespace execgate {

// Serves the control socket: each client is an approver.
class ControlServer {
 public:
  // `option` is --control, or empty for a socket in the runtime folder.
  static Result<std::unique_ptr<ControlServer>> create(EventLoop& loop, Desk& desk, const std::string& option,
                                                       const Places& places);
  ~ControlServer();

  // What it has made: the socket and, for --control, a link by which the user's approvers find it.
  const Words& files() const { return files_; }
  void publish_decision(std::string_view audit_line);
  std::function<Reloaded()> reload;
  Words approver_groups;  // whose members may connect too

 private:
  class Client;
  struct Door {
    Fd socket;
    Subscription watch;
  };
  ControlServer(EventLoop& loop, Desk& desk);
  Result<> listen_at(const std::string& path, Door& door);
  void watch_for_clients(Door& door);
  void accept_client(Door& door);

  EventLoop& loop_;
  Desk& desk_;
  Words files_;
  Door private_door_;
  Door abstract_door_;
  std::list<std::shared_ptr<Client>> clients_;
};

}  // namespace execgate
