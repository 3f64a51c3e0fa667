#pragma once

#include <variant>

#include "engine/secrets/credential.hpp"
#include "engine/wire/dns_message.hpp"

// All that the supervisor and the relay say to each other. A message is one packet on a Unix socket. `job`
// is the supervisor's number for a connection, a tunnel or a query.
namespace execgate::relay {

constexpr size_t max_message_size = 160 << 10;

// What the relay does with a connection to a host.
struct Inspection {
  bool has_secret = false;   // its TLS is ended here
  bool exclusive = false;    // no login but execgate's may be used there
  bool has_rules = false;    // each request needs a verdict
  bool has_reports = false;  // the same for report-only rules, but only where the client can bear it

  // Whether only HTTP that the relay can read may pass.
  bool is_required() const { return exclusive || has_rules; }
};

// Orders, from the supervisor.

struct MakeAuthority {};
// With a file of PEM certificates, which servers are verified against.
struct Trust {
  std::vector<HostRule> only_for{};  // where there are some, it adds to the other file for them
};
// With the keeper's socket, and perhaps the sealed environment for its commands.
struct UseKeeper {};
struct AddCredential {
  Credential credential;
};
// For a secret of the store. An empty value takes it back, unless a command gives it.
struct SetSecret {
  std::string name, value;
  Credential::Source source = Credential::Source::store;
};
// Values of Proxy-Authorization.
struct ProxyLogins {
  std::string for_tunnels, for_plain_requests;
};
struct NameServers {
  std::vector<Address> addresses;
};
struct Query {
  uint64_t job;
  std::string name;
  DnsType type;
};
// With a socket that is connected to the company proxy.
struct OpenTunnel {
  uint64_t job;
  Destination destination;
};
// Gives up a tunnel, or resets a connection.
struct Cancel {
  uint64_t job;
};
// With the client's socket and the host's.
struct Carry {
  uint64_t job;
  Destination destination;
  bool checks_hosts, needs_name, to_plain_proxy;
  Inspection inspection;
};
// The answer to AskHost, AskRequest and Refused; and to Redial, with the new socket.
struct Verdict {
  uint64_t job;
  std::string refusal{};  // empty where it may go on
  Inspection inspection{};
};
// The relay ends once all that the sandbox sent has gone out.
struct Finish {};

using Order = std::variant<MakeAuthority, Trust, AddCredential, SetSecret, ProxyLogins, NameServers, Query,
                           OpenTunnel, Cancel, Carry, Verdict, Finish, UseKeeper>;

// Reports, from the relay. The supervisor trusts none of their contents.

struct Certificate {
  std::string pem;
};
struct DnsReply {
  uint64_t job;
  std::string message;  // empty where no server answered
  Lookup lookup;
};
struct TunnelOpened {
  uint64_t job;
  std::string failure;  // empty where it is open
};
// A client has named this HOST or HOST:PORT.
struct AskHost {
  uint64_t job;
  std::string host;
};
struct AskRequest {
  uint64_t job;
  Destination host;
  std::string method, path;
  std::string objection{};  // why it cannot be judged
};
// Report-only rules cannot see a connection's requests, so enforced ones would refuse it.
struct Unseen {
  uint64_t job;
  Destination host;
  std::string cause;
};
// The host has closed the connection while a request waited.
struct Redial {
  uint64_t job;
};
// For the audit log.
struct Refused {
  uint64_t job;
  std::string cause;
};
struct Closed {
  std::vector<uint64_t> jobs;
};
// For the user.
struct Notice {
  std::string text;
};
// After Finish, while hosts still take what was sent.
struct Progress {};

using Report = std::variant<Certificate, DnsReply, TunnelOpened, AskHost, AskRequest, Unseen, Redial, Refused,
                            Closed, Notice, Progress>;

std::string encode(const Order& order);
std::string encode(const Report& report);
// Nothing for bytes that are not exactly one message.
std::optional<Order> decode_order(std::string_view bytes);
std::optional<Report> decode_report(std::string_view bytes);

}  // namespace execgate::relay
