#pragma once

#include "launcher/gates/socket/connect/rendezvous.hpp"
#include "launcher/gates/socket/connect/router.hpp"
#include "launcher/gates/socket/datagram/udp_access.hpp"
#include "launcher/gates/socket/names/dns_streams.hpp"
#include "launcher/gates/socket/network_gate.hpp"

namespace execgate {

// What the network gates of both views and of the shim share.
struct NetworkCore {
  // Is given the client's socket and the endpoint that it named.
  using BeginRendezvous = std::function<Result<RendezvousPtr>(int, const Endpoint&)>;

  NetworkCore(const NetworkSetup& setup, HostJudge rules, LocalHost& local_host, BeginRendezvous rendezvous)
      : services(setup.services),
        policy(setup.policy),
        sandbox(setup.sandbox),
        local(local_host),
        begin_rendezvous(std::move(rendezvous)),
        hosts(services, std::move(rules)),
        relay(setup.relay) {
    // The loader has parsed every entry. With no rules, a judge denies.
    policy.on_change([this] {
      hosts.replace_rules(HostJudge::create(*policy).value_or(HostJudge()));
      relay.reset_unjudged();
    });
  }

  // The sandbox has a network of its own, so the relay carries all that leaves it.
  bool is_private() const { return sandbox.machine == Machine::own; }
  bool in_container() const { return sandbox.machine == Machine::container; }
  // Whether a server that is bound there may answer other hosts. A yes is recorded.
  bool opens_to_other_hosts(const Endpoint& bound, const Target& server) {
    if (bound.address.is_loopback_only()) return false;
    const Ruling ruling = judge_listen(*policy, bound.port, in_container());
    return ruling.decision == Decision::allow &&
           hosts.record("listen:" + Destination::of(bound).text(), hosts.caller_of(server), ruling).allowed;
  }

  const GateServices services;
  EventLoop& loop = services.loop;
  PolicyInForce& policy;
  const SandboxDescription& sandbox;
  LocalHost& local;
  BeginRendezvous begin_rendezvous;
  HostArbiter hosts;
  RelayClient& relay;
  NameService names{hosts, local, sandbox.proxies, relay};
  Router router{hosts, local, names, sandbox.proxies, relay};
  DnsStreams dns{loop, names};
  UdpAccess udp{hosts, local, names};
};

}  // namespace execgate
