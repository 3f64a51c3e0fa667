#include "launcher/relay/program/secret_gate.hpp"

#include <sys/random.h>

namespace execgate::relay {
namespace {

using Source = Credential::Source;

bool is_success(int status) {
  return status / 100 == 2;
}

}  // namespace

SecretGate::SecretGate(Shared& shared, Conversation& conversation, Destination host, bool is_tls)
    : shared_(shared), conversation_(conversation), host_(std::move(host)) {
  for (const Credential& credential : shared.credentials) {
    const auto* found = std::ranges::find(login_providers, credential.name, &LoginProvider::name);
    if (is_tls && credential.source == Source::login && found != std::end(login_providers) &&
        credential.covers(host_))
      provider_ = found;
  }
}

Result<bool> SecretGate::advance(const std::function<void()>& resume) {
  if (!gathered_.failure.empty()) {
    conversation_.refuse("502 Bad Gateway",
                         fmt::format("no credential was sent to {}: {}", host_.text(), gathered_.failure));
    return true;
  }
  const HttpHead& request = *conversation_.held_request();
  if (provider_ != nullptr && !gathered_.exchange && TokenExchange::is_one(request, host_, *provider_)) {
    if (conversation_.held_body() == nullptr) {
      conversation_.collect_body();
      return false;
    }
    gathered_.exchange = TRY(TokenExchange::read(request, *conversation_.held_body(), *provider_));
  }
  TRY(gather(resume));
  if (waits_) return false;
  admit();
  return true;
}

// Begins to wait for the first thing that is missing.
Result<> SecretGate::gather(const std::function<void()>& resume) {
  const HttpHead& request = *conversation_.held_request();
  for (const SecretUse& use : conversation_.held_secret_uses()) {
    const Credential* credential = use.credential;
    if (gathered_.tokens.contains(credential)) continue;
    if (credential->source == Source::login) {
      TRY(check_login_use(request, host_, credential->name));
      // Each time, since another run may have refreshed it or logged out. The host refuses one that is gone.
      fetch({std::string(login_named_in(request.headers[use.header.value()].value))}, resume,
            [this, credential](const LoginTokens& tokens) {
              gathered_.tokens[credential] = tokens.access.empty() ? credential->stand_in : tokens.access;
            });
      return {};
    }
    if (credential->source == Source::command && shared_.keeper.is_stale(credential->name)) {
      waits_ = true;
      shared_.keeper.renew(credential->name, [this, credential, resume](bool has_value) {
        gathered_.tokens[credential] = credential->secret;
        if (!has_value)
          gathered_.failure = fmt::format("the command for {} failed outside the sandbox", credential->name);
        waits_ = false;
        resume();
      });
      return {};
    }
  }
  if (gathered_.exchange && !gathered_.exchange->login.empty() && !gathered_.exchanged)
    fetch({gathered_.exchange->login, true}, resume,
          [this](const LoginTokens& tokens) { gathered_.exchanged = tokens; });
  return {};
}

void SecretGate::fetch(const FetchLogin& errand, const std::function<void()>& resume,
                       const std::function<void(const LoginTokens&)>& take) {
  waits_ = true;
  shared_.keeper.fetch_login(errand,
                             [this, resume, take](const Outcome& outcome, std::shared_ptr<void> lock) {
                               if (!outcome.failure.empty())
                                 gathered_.failure = "execgate cannot read the login";
                               take(outcome.tokens);
                               gathered_.lock = std::move(lock);
                               waits_ = false;
                               resume();
                             });
}

void SecretGate::admit() {
  Conversation::ReplyHandler handler;
  for (const SecretUse& use : conversation_.held_secret_uses()) {
    const Credential& credential = *use.credential;
    if (credential.source == Source::login)
      shared_.set_secret(credential.name, Source::login, gathered_.tokens[&credential]);
    if (credential.source != Source::command) continue;
    handler.on_status = [&keeper = shared_.keeper, name = credential.name, value = credential.secret,
                         earlier = std::move(handler.on_status)](int status) {
      if (status == 401 || status == 403) keeper.note_refusal(name, value);
      const bool other_is_stale = earlier && earlier(status);
      return other_is_stale || (status == 401 && keeper.has_other_than(name, value));
    };
  }
  if (gathered_.exchange && gathered_.exchange->kind != TokenExchange::Kind::foreign)
    follow_exchange(handler);
  gathered_ = {};
  conversation_.admit(std::move(handler));
}

void SecretGate::follow_exchange(Conversation::ReplyHandler& handler) {
  TokenExchange& exchange = *gathered_.exchange;
  const LoginTokens held = gathered_.exchanged.value_or(LoginTokens{});
  if (exchange.kind == TokenExchange::Kind::login) {
    uint64_t random = 0;
    std::ignore = ::getrandom(&random, sizeof random, 0);
    exchange.login = login_name(provider_->name, random);
  } else {
    *conversation_.held_body() = exchange.body_with(held);
  }
  const auto mask = [this](const LoginTokens& tokens) {
    conversation_.mask(tokens.access);
    conversation_.mask(tokens.refresh);
  };
  mask(held);
  // The lock lasts until the reply has come.
  handler.rewrite = [this, exchange, held, mask, lock = gathered_.lock](
                        int status, std::string_view body) -> Result<std::string> {
    if (!is_success(status)) return std::string(body);
    if (exchange.kind == TokenExchange::Kind::logout) {
      shared_.keeper.save_login({exchange.login, {}});
      return std::string(body);
    }
    LoginTokens tokens = held;
    std::string reply = TRY(exchange.take_reply(body, tokens));
    mask(tokens);
    if (tokens.access != held.access || tokens.refresh != held.refresh)
      shared_.keeper.save_login({exchange.login, tokens});
    return reply;
  };
}

}  // namespace execgate::relay
