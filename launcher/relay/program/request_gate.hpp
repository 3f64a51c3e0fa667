#pragma once

#include "engine/http/conversation.hpp"
#include "launcher/relay/program/interception.hpp"

namespace execgate::relay {

// Takes each held request of a Conversation through what it needs before it may go on.
class RequestGate {
 public:
  RequestGate(Shared& shared, InterceptedConnection& connection);

  Conversation& conversation() { return conversation_; }
  bool has_work() { return !waits_ && conversation_.held_request() != nullptr; }
  // Takes the next step with the held request. Where that must wait, `resume` is called after it.
  void judge(const std::function<void()>& resume);
  void withdraw() { shared_.supervisor.withdraw(job_.number()); }

 private:
  void ask(const Report& question, const std::function<void()>& resume);

  Shared& shared_;
  Job job_;
  Destination host_;
  bool has_rules_;
  Conversation conversation_;
  bool waits_ = false;
  bool has_verdict_ = false;
};

}  // namespace execgate::relay
