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

 private:
  class Client;
  ControlServer(EventLoop& loop, Desk& desk);
  Result<> listen_at(const std::string& path);
  void watch_for_clients();
  void accept_client();

  EventLoop& loop_;
  Desk& desk_;
  Words files_;
  Fd socket_;
  Subscription watch_;
  std::list<std::shared_ptr<Client>> clients_;
};

}  // namespace execgate
