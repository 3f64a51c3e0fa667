#pragma once

#include <set>
#include <span>

#include "engine/hosts/host_judge.hpp"

namespace execgate {

// The host that a service record such as _imap._tcp.example.com is about. Any other name stays as it is.
std::string host_of_service(const std::string& name);

// The policy's host rules, together with the answers that people have given in this run.
class ConnectionJudge {
 public:
  explicit ConnectionJudge(HostJudge rules) { replace_rules(std::move(rules)); }

  const HostJudge& rules() const { return rules_; }
  void replace_rules(HostJudge rules);

  Ruling judge(const Destination& destination, const Standing& standing,
               Transport transport = Transport::tcp) const;
  Ruling judge_request(const Request& request, const Standing& standing) const;
  Ruling judge_ambiguous_request(const Destination& host, std::string_view cause,
                                 const Standing& standing) const;
  // The client may have found the address in /etc/hosts: the best of its `names` there speaks for it.
  std::pair<Destination, Ruling> judge_address(const Endpoint& endpoint, std::span<const std::string> names,
                                               const Standing& standing, Transport transport) const;
  // Whether some port of the name may be reached, so that it may be sent to a DNS server.
  bool may_resolve(const std::string& name, const Standing& standing) const {
    return judge_name(name, standing).decision == Decision::allow;
  }
  // For a DNS record that is no address. Nobody is asked, since a resolver would not wait.
  Ruling judge_query(const std::string& name, const Standing& standing) const;

  // Notes in a name's ruling where report-only files would refuse every address that it leads to.
  void report_addresses(const Destination& named, std::span<const Address> addresses,
                        const Standing& standing, Ruling& ruling) const;

  // A person's answer holds for that host and port until the run ends.
  void note_verdict(const Destination& destination, bool allowed, Basis by);

 private:
  std::pair<Destination, Ruling> best_name_for(const Endpoint& endpoint, std::span<const std::string> names,
                                               const Standing& standing, Transport transport) const;
  Ruling with_answer(const Destination& destination, Ruling ruling) const;
  Ruling judge_name(const std::string& name, const Standing& standing) const;

  HostJudge rules_;
  std::shared_ptr<const ConnectionJudge> if_enforced_;
  std::map<std::string, bool> answers_;
  std::set<std::string> approved_names_;
};

}  // namespace execgate
