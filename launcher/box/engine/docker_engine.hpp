#pragma once

#include <list>

#include "launcher/kernel/lineage.hpp"
#include "launcher/kernel/listener.hpp"
#include "launcher/sandbox/resource_limits.hpp"
#include "launcher/sandbox/spawn.hpp"
#include "launcher/setup/description.hpp"
#include "launcher/state/policy_in_force.hpp"

namespace execgate {

// An error that names what this host lacks for an engine.
Result<> check_engine_needs();

// The run's rootless dockerd. It starts when its socket is first used, under a filter of its own whose calls
// go to the run's gates. Nothing in it is trusted.
class DockerEngine {
 public:
  // All of it outlives the engine.
  struct Services {
    EventLoop& loop;
    Tracer& tracer;
    Listener& listener;
    const Lineages& lineages;
    Namespaces& namespaces;
    const SandboxDescription& sandbox;
    const InheritedState& inherited;
    const ResourceLimits& limits;
    PolicyInForce& policy;
    bool guards_streams;                                   // see FileGate
    std::function<Result<>(Fd client, Fd engine)> splice;  // bytes alone, and no descriptors
  };

  static Result<std::unique_ptr<DockerEngine>> create(const Services& services);
  // At the end of the run.
  void stop_listening();

 private:
  explicit DockerEngine(const Services& services) : services_(services) {}
  void take_client();
  Result<> connect_client(Fd client);
  Result<> start();
  void report_once(const std::string& news);
  void on_end();
  void follow_policy();

  Services services_;
  Fd socket_;  // the sandbox's way in
  Subscription socket_watch_;
  Fd data_;                       // locked while the engine runs
  Fd inner_socket_, inner_file_;  // dockerd's own, which lies in `data_`
  Fd log_;
  Fd process_;
  Subscription process_watch_;
  std::list<Listener> listeners_;  // one for each start, since a parked call may outlast its engine
  Policy policy_at_start_;
  std::string last_news_;
};

}  // namespace execgate
