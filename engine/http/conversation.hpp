#pragma once

#include <deque>

#include "engine/http/frame_relay.hpp"
#include "engine/secrets/credential.hpp"
#include "engine/wire/http_message.hpp"

namespace execgate {

// The HTTP of one connection to a host that has a credential: bytes in, bytes out. Requests are checked,
// given their secret and framed anew; replies are masked. Both directions flow at once, and no body is kept.
class Conversation {
 public:
  // Takes those of `credentials` that cover `host`; they must outlive it.
  Conversation(Destination host, std::span<const Credential> credentials);

  // The caller appends to a `from` buffer and calls advance(), and takes from the `to` buffers.
  std::string from_client, to_server, from_server, to_client;
  void advance();

  bool wants_client_bytes() const;
  bool awaits_reply() const { return !awaited_.empty(); }
  // The server will say no more. `cause` is empty where it closed in good order.
  void server_ended(std::string_view cause);
  // There is no server: the first request gets `cause` as its reply.
  void server_refused(std::string_view cause);

  // Once it is no longer open, the caller sends what is in `to_client` and closes.
  enum class State { open, finished, cut_off };
  State state() const { return state_; }

 private:
  enum class Request { ordinary, head, websocket };
  Result<> relay_requests(std::string_view& input);
  Result<bool> begin_request(std::string_view& input);
  Result<> relay_replies(std::string_view& input);
  Result<bool> begin_reply(std::string_view& input);
  void release_body(bool complete, bool chunked);
  void refuse_request(std::string_view cause);

  Destination host_;
  std::vector<const Credential*> credentials_;
  SecretMask mask_;
  State state_ = State::open;

  std::optional<MessageReader> request_, reply_;
  bool in_request_body_ = false, in_reply_body_ = false;
  std::deque<Request> awaited_;
  bool takes_requests_ = true;
  bool has_server_ = true;
  std::string last_reply_;  // our own, sent once the server has answered the earlier requests
  std::string request_body_, reply_body_;

  bool is_websocket_ = false;
  FrameRelay frames_;
};

}  // namespace execgate
