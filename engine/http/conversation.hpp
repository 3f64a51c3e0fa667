#pragma once

#include <deque>
#include <functional>

#include "engine/http/frame_relay.hpp"
#include "engine/http/inflater.hpp"
#include "engine/http/request_reader.hpp"
#include "engine/http/request_rewrite.hpp"

namespace execgate {

// Whether a Conversation would take what a client has sent first, as far as that goes.
bool may_start_conversation(std::string_view bytes, const Destination& host);

// The HTTP of one inspected connection: bytes in, bytes out. Each request is checked, and held until the
// caller admits or refuses it; replies are masked. Both directions flow at once, and bodies stream.
class Conversation {
 public:
  struct Options {
    Destination host;
    bool exclusive = false;  // no login but execgate's may be used
    std::optional<ProxyForm> proxy{};
    // Where set, it is told of what is no well-formed request, and that gets a 403 in place of a 400.
    std::function<void(const std::string& cause)> on_malformed{};
  };
  // `credentials` are those of the host, and must outlive it. Their secrets may change.
  Conversation(Options options, std::vector<const Credential*> credentials)
      : options_(std::move(options)), credentials_(std::move(credentials)) {}

  // The caller appends to a `from` buffer and calls advance(), and takes from the `to` buffers.
  std::string from_client, to_server, from_server, to_client;
  void advance();

  // The request that waits for admit() or refuse(), or null.
  HttpHead* held_request() { return step_ == Step::held ? &requests_.head() : nullptr; }
  std::span<const SecretUse> held_secret_uses() const { return uses_; }
  bool holds_it_again() const { return is_repeat_; }
  // Why the held request must be refused, if it carries a login that may not be used here.
  Result<> check_held_login();
  // Reads the held request's small body too, and then holds it again.
  void collect_body();
  // Null unless it was collected. The caller may change it.
  std::string* held_body() { return collected_ ? &*collected_ : nullptr; }

  struct ReplyHandler {
    // True asks for the request to be held once more, in place of this reply, where that can be done.
    std::function<bool(int status)> on_status{};
    // Where set, it is given the whole body of a small reply, and returns the one for the client.
    std::function<Result<std::string>(int status, std::string_view body)> rewrite{};
  };
  void admit(ReplyHandler handler);
  void refuse(std::string_view status, std::string_view cause);
  void mask(std::string_view secret) { mask_.add(secret); }

  bool wants_client_bytes() const;
  bool awaits_reply() const { return !awaited_.empty(); }
  // The server is told so, and can be sent no request again.
  void client_ended() { kept_body_.reset(); }
  // The server will say no more. `cause` is empty where it closed in good order.
  void server_ended(std::string_view cause);
  // There is no server: the first request gets `cause` as its reply.
  void server_refused(std::string_view cause);

  // Once it is no longer open, the caller sends what is in `to_client` and closes.
  enum class State { open, finished, cut_off };
  State state() const { return state_; }

 private:
  enum class Step { head, held, collecting, body };
  struct Awaited {
    bool is_head, is_websocket, takes_chunks;
    bool must_be_plain;  // it may hold a secret, which could not be masked if it were compressed
    ReplyHandler handler;
  };
  Result<> relay_requests(std::string_view& input);
  Result<bool> begin_request(std::string_view& input);
  void end_requests(std::string_view status, std::string_view cause);
  Result<> relay_replies(std::string_view& input);
  Result<bool> begin_reply(std::string_view& input);
  bool can_repeat_after(const HttpHead& reply) const;
  Result<> undo_coding(HttpHead& reply);
  void send_reply_head(std::string text);
  Result<> release_body(bool complete);

  Options options_;
  std::vector<const Credential*> credentials_;
  SecretMask mask_;
  State state_ = State::open;

  RequestReader requests_;
  Step step_ = Step::head;
  std::vector<SecretUse> uses_;
  std::optional<std::string> collected_;
  std::optional<std::string> kept_body_;  // the newest request's, as it was sent, while it can be sent again
  bool is_repeat_ = false;                // the reply is dropped, or the request is held again
  std::deque<Awaited> awaited_;
  bool takes_requests_ = true;
  bool has_server_ = true;
  std::string last_reply_;  // our own, sent once the server has answered the earlier requests

  std::optional<MessageReader> reply_;
  bool in_reply_body_ = false;
  bool rewrites_reply_ = false;
  std::optional<Inflater> inflater_;
  std::string reply_body_;

  bool is_websocket_ = false;
  FrameRelay frames_;
};

}  // namespace execgate
