#pragma once

#include "engine/http/conversation.hpp"
#include "engine/http/token_exchange.hpp"
#include "launcher/relay/program/shared.hpp"

namespace execgate::relay {

// The last steps of a held request: it gets the secrets that come from a login or a command, and goes on.
class SecretGate {
 public:
  SecretGate(Shared& shared, Conversation& conversation, Destination host, bool is_tls);

  // True once the request is held no more. Until then, call it again whenever the request is held and this
  // does not wait; `resume` is called after a wait, and must keep this object alive. An error is a refusal.
  Result<bool> advance(const std::function<void()>& resume);
  bool waits() const { return waits_; }

 private:
  // What the held request has got so far.
  struct Gathered {
    std::map<const Credential*, std::string> tokens;
    std::optional<TokenExchange> exchange;
    std::optional<LoginTokens> exchanged;  // those of the exchange's login
    std::shared_ptr<void> lock;
    std::string failure;
  };
  Result<> gather(const std::function<void()>& resume);
  void fetch(const FetchLogin& errand, const std::function<void()>& resume,
             const std::function<void(const LoginTokens&)>& take);
  void admit();
  void follow_exchange(Conversation::ReplyHandler& handler);

  Shared& shared_;
  Conversation& conversation_;
  Destination host_;
  const LoginProvider* provider_ = nullptr;  // whose logins this run keeps, where this is one of its hosts
  Gathered gathered_;
  bool waits_ = false;
};

}  // namespace execgate::relay
