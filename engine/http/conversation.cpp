#include "engine/http/conversation.hpp"

#include <utility>

#include "engine/http/request_rewrite.hpp"

namespace execgate {
namespace {

constexpr int switching_protocols = 101;
constexpr size_t most_awaited_replies = 1024;

std::string own_reply(std::string_view status, std::string_view cause) {
  const std::string body = fmt::format("execgate: {}\n", printable(cause));
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}", status,
      body.size(), body);
}

void append_body(std::string& out, std::string_view bytes, bool complete, bool chunked) {
  if (!chunked) {
    out.append(bytes);
    return;
  }
  if (!bytes.empty()) out.append(fmt::format("{:x}\r\n", bytes.size())).append(bytes).append("\r\n");
  if (complete) out.append("0\r\n\r\n");
}

}  // namespace

Conversation::Conversation(Destination host, std::span<const Credential> credentials)
    : host_(std::move(host)) {
  for (const Credential& credential : credentials) {
    if (!credential.covers(host_)) continue;
    credentials_.push_back(&credential);
    mask_.add(credential.secret);
  }
}

bool Conversation::wants_client_bytes() const {
  if (is_websocket_ || in_request_body_) return true;
  // What follows a request for a WebSocket is frames or more requests, as the server decides.
  return takes_requests_ && awaited_.size() < most_awaited_replies &&
         (awaited_.empty() || awaited_.back() != Request::websocket);
}

void Conversation::advance() {
  if (state_ != State::open) return;
  std::string_view input = from_server;
  if (const auto relayed = relay_replies(input); !relayed) {
    server_ended("its reply is malformed: " + relayed.error().message);
    return;
  }
  from_server.erase(0, from_server.size() - input.size());

  input = from_client;
  if (const auto relayed = relay_requests(input); !relayed) refuse_request(relayed.error().message);
  from_client.erase(0, from_client.size() - input.size());

  if (state_ == State::open && !takes_requests_ && !in_request_body_ && awaited_.empty()) {
    to_client += last_reply_;
    state_ = State::finished;
  }
}

Result<> Conversation::relay_requests(std::string_view& input) {
  while (wants_client_bytes()) {
    if (is_websocket_) {
      to_server += std::exchange(input, {});
      break;
    }
    if (!in_request_body_ && !TRY(begin_request(input))) break;
    request_body_.clear();
    const bool complete = TRY(request_->read_body(input, request_body_));
    append_body(to_server, request_body_, complete, request_->head().chunked);
    if (!complete) break;
    in_request_body_ = false;
    request_.reset();
  }
  return {};
}

Result<bool> Conversation::begin_request(std::string_view& input) {
  if (input.empty()) return false;
  if (!request_) request_.emplace(MessageReader::Kind::request);
  if (TRY(request_->read_head(input)).empty()) return false;
  if (!has_server_) {
    takes_requests_ = false;
    return false;
  }
  const HttpHead& head = request_->head();
  TRY(check_request(head, host_));
  // A server that ignores this body would read it as the start of a request, and the next secret as its data.
  if (head.has_body && (head.method == "GET" || head.method == "HEAD" || head.method == "OPTIONS")) {
    takes_requests_ = false;
  }
  awaited_.push_back(head.method == "HEAD"      ? Request::head
                     : asks_for_websocket(head) ? Request::websocket
                                                : Request::ordinary);
  to_server += rewritten_request(head, credentials_);
  in_request_body_ = true;
  return true;
}

void Conversation::refuse_request(std::string_view cause) {
  takes_requests_ = false;
  last_reply_ = own_reply("400 Bad Request", fmt::format("refused a request to {}: {}", host_.text(), cause));
  if (!std::exchange(in_request_body_, false)) return;
  // The server has this request's head, and waits for the rest in vain, unless it has begun to answer.
  if (awaited_.size() > (in_reply_body_ ? 1 : 0)) {
    awaited_.pop_back();
  } else {
    state_ = State::cut_off;
  }
}

Result<> Conversation::relay_replies(std::string_view& input) {
  while (!is_websocket_) {
    if (!in_reply_body_ && !TRY(begin_reply(input))) return {};
    const bool complete = TRY(reply_->read_body(input, reply_body_));
    const HttpHead& head = reply_->head();
    release_body(complete, head.chunked && head.has_body);
    if (!complete) return {};
    is_websocket_ = head.status == switching_protocols;
    if (head.status >= 200) awaited_.pop_front();
    in_reply_body_ = false;
    reply_.reset();
  }
  frames_.relay(input, mask_, to_client);
  return {};
}

Result<bool> Conversation::begin_reply(std::string_view& input) {
  if (input.empty()) return false;
  if (awaited_.empty()) return fail("nothing was asked");
  if (!reply_) {
    reply_.emplace(awaited_.front() == Request::head ? MessageReader::Kind::response_to_head
                                                     : MessageReader::Kind::response);
  }
  std::string text(TRY(reply_->read_head(input)));
  if (text.empty()) return false;
  if (reply_->head().status == switching_protocols && awaited_.front() != Request::websocket) {
    return fail("it switches protocols unasked");
  }
  mask_.apply(text);
  // Or the client would send its next request into a connection that we close.
  if (!takes_requests_ && last_reply_.empty() && awaited_.size() == 1 && reply_->head().status >= 200) {
    text.insert(text.find('\n') + 1, "Connection: close\r\n");
  }
  to_client += text;
  in_reply_body_ = true;
  return true;
}

void Conversation::release_body(bool complete, bool chunked) {
  const size_t safe = mask_.apply(reply_body_);
  const size_t size = complete ? reply_body_.size() : safe;
  append_body(to_client, std::string_view(reply_body_).substr(0, size), complete, chunked);
  reply_body_.erase(0, size);
}

void Conversation::server_ended(std::string_view cause) {
  if (state_ != State::open) return;
  // Only a body that is not chunked can end with the connection.
  if (in_reply_body_ && !reply_->head().chunked) release_body(true, false);
  // Without a reply, a client knows to try a kept-alive connection's request again; with ours it would not.
  const bool garbled = !in_reply_body_ && !is_websocket_ && !awaited_.empty() && !from_server.empty();
  if (garbled) {
    to_client += own_reply("502 Bad Gateway", fmt::format("{}: {}", host_.text(),
                                                          cause.empty() ? "its reply is cut off" : cause));
  }
  state_ = cause.empty() || garbled ? State::finished : State::cut_off;
}

void Conversation::server_refused(std::string_view cause) {
  has_server_ = false;
  last_reply_ =
      own_reply("502 Bad Gateway", fmt::format("no credential was sent to {}: {}", host_.text(), cause));
}

}  // namespace execgate
