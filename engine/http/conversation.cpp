#include "engine/http/conversation.hpp"

#include <algorithm>
#include <utility>

#include "engine/http/other_logins.hpp"

namespace execgate {
namespace {

constexpr int switching_protocols = 101;
constexpr size_t max_awaited_replies = 1024;
constexpr size_t max_collected_body = 64 << 10;
constexpr size_t max_kept_body = 1 << 20;

void set_length(HttpHead& head, size_t length) {
  head.remove("Transfer-Encoding");
  head.remove("Content-Length");
  head.headers.push_back({"Content-Length", std::to_string(length)});
}

bool may_start_request(std::string_view bytes) {
  const size_t feed = bytes.find('\n');
  const std::string_view line = bytes.substr(0, feed);
  if (feed != std::string_view::npos) return line.find(" HTTP/1.") != std::string_view::npos;
  return std::ranges::all_of(line.substr(0, line.find(' ')), [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

bool may_start_conversation(std::string_view bytes, const Destination& host) {
  RequestReader reader;
  const auto complete = reader.read_head(bytes);
  return complete && (*complete ? check_request(reader.head(), host).has_value() : may_start_request(bytes));
}

bool Conversation::wants_client_bytes() const {
  if (is_repeat_) return false;
  if (is_websocket_ || step_ != Step::head) return step_ != Step::held;
  // What follows a request for a WebSocket is frames or more requests, as the server decides.
  return takes_requests_ && awaited_.size() < max_awaited_replies &&
         (awaited_.empty() || !awaited_.back().is_websocket);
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
  if (const auto relayed = relay_requests(input); !relayed) {
    if (options_.on_malformed) options_.on_malformed(relayed.error().message);
    end_requests(options_.on_malformed ? "403 Forbidden" : "400 Bad Request",
                 fmt::format("refused a request to {}: {}", options_.host.text(), relayed.error().message));
  }
  from_client.erase(0, from_client.size() - input.size());

  if (state_ == State::open && !takes_requests_ && step_ == Step::head && awaited_.empty()) {
    to_client += last_reply_;
    state_ = State::finished;
  }
}

Result<> Conversation::relay_requests(std::string_view& input) {
  using Framing = RequestReader::Framing;
  while (wants_client_bytes()) {
    if (is_websocket_) {
      to_server += std::exchange(input, {});
      break;
    }
    if (step_ == Step::head) {
      if (!TRY(begin_request(input))) break;
    } else if (step_ == Step::collecting) {
      const bool complete = TRY(requests_.read_body(input, *collected_, Framing::none));
      if (collected_->size() > max_collected_body) return fail("its body is too long");
      if (!complete) break;
      step_ = Step::held;
    } else {
      const size_t earlier = to_server.size();
      const bool complete = TRY(requests_.read_body(input, to_server, Framing::without_trailers));
      if (kept_body_ && kept_body_->append(to_server, earlier).size() > max_kept_body) kept_body_.reset();
      if (!complete) break;
      step_ = Step::head;
    }
  }
  return {};
}

Result<bool> Conversation::begin_request(std::string_view& input) {
  if (!input.empty()) kept_body_.reset();
  if (!TRY(requests_.read_head(input))) {
    // The client of another protocol would wait for ever.
    if (!may_start_request(input)) return fail("it is not HTTP/1");
    return false;
  }
  if (!has_server_) {
    takes_requests_ = false;
    return false;
  }
  TRY(check_request(requests_.head(), options_.host));
  // A secret that was taken back is no longer there to be used.
  auto usable = credentials_;
  std::erase_if(usable, [](const Credential* credential) {
    return credential->source == Credential::Source::store && credential->secret.empty();
  });
  uses_ = find_secret_uses(requests_.head(), usable);
  step_ = Step::held;
  return true;
}

Result<> Conversation::check_held_login() {
  return options_.exclusive ? check_has_no_other_login(requests_.head(), uses_) : Result<>{};
}

void Conversation::collect_body() {
  collected_.emplace();
  step_ = Step::collecting;
  advance();
}

void Conversation::admit(ReplyHandler handler) {
  HttpHead request = requests_.head();
  for (const Credential* credential : credentials_) mask_.add(credential->secret);
  put_secrets(request, uses_);
  if (options_.exclusive) remove_cookies(request);
  const bool is_websocket = asks_for_websocket(request);
  if (!is_websocket) request.remove("Upgrade");
  const bool must_be_plain = !uses_.empty() || collected_;
  if (must_be_plain) {
    for (const char* name : {"Accept-Encoding", "TE", "Sec-WebSocket-Extensions"}) request.remove(name);
    request.headers.push_back({"Accept-Encoding", "identity"});
  }
  if (const auto formed = options_.proxy ? options_.proxy->apply(request) : Result<>{}; !formed) {
    return refuse("400 Bad Request", "refused a request: " + formed.error().message);
  }
  // A server that ignores this body would read it as the start of a request, and the next secret as its data.
  if (request.has_body &&
      (request.method == "GET" || request.method == "HEAD" || request.method == "OPTIONS")) {
    takes_requests_ = false;
  }
  if (collected_) set_length(request, collected_->size());
  if (std::exchange(is_repeat_, false)) {
    collected_ = std::exchange(kept_body_, std::nullopt);
  } else if (handler.on_status && !collected_) {
    kept_body_.emplace();
  }
  awaited_.push_back(
      {request.method == "HEAD", is_websocket, request.version > 10, must_be_plain, std::move(handler)});
  to_server.append(request.text()).append(collected_.value_or(""));
  step_ = std::exchange(collected_, std::nullopt) ? Step::head : Step::body;
  advance();
}

void Conversation::refuse(std::string_view status, std::string_view cause) {
  end_requests(status, cause);
  advance();
}

void Conversation::end_requests(std::string_view status, std::string_view cause) {
  takes_requests_ = is_repeat_ = false;
  last_reply_ = own_reply(status, cause);
  if (std::exchange(step_, Step::head) != Step::body) return;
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
    std::string coded;
    const bool complete = TRY(reply_->read_body(input, inflater_ ? coded : reply_body_));
    if (inflater_) TRY(inflater_->add(coded, reply_body_));
    TRY(release_body(complete));
    if (!complete) return {};
    is_websocket_ = reply_->head().status == switching_protocols;
    if (reply_->head().status >= 200) awaited_.pop_front();
    if (is_repeat_) step_ = Step::held;
    in_reply_body_ = false;
    reply_.reset();
    inflater_.reset();
  }
  frames_.relay(input, mask_, to_client);
  return {};
}

Result<bool> Conversation::begin_reply(std::string_view& input) {
  if (input.empty()) return false;
  if (awaited_.empty()) return fail("nothing was asked");
  const Awaited& request = awaited_.front();
  if (!reply_)
    reply_.emplace(request.is_head ? MessageReader::Kind::response_to_head : MessageReader::Kind::response);
  const std::string_view text = TRY(reply_->read_head(input));
  if (text.empty()) return false;
  HttpHead& reply = reply_->head();
  if (reply.status == switching_protocols && !request.is_websocket)
    return fail("it switches protocols unasked");
  if (request.must_be_plain) TRY(undo_coding(reply));
  is_repeat_ = request.handler.on_status && reply.status > 100 && request.handler.on_status(reply.status) &&
               can_repeat_after(reply);
  rewrites_reply_ = request.handler.rewrite && reply.status >= 200;
  if (!rewrites_reply_ && !is_repeat_) send_reply_head(inflater_ ? reply.text() : std::string(text));
  in_reply_body_ = true;
  return true;
}

// All of the request is at hand, and the server takes another.
bool Conversation::can_repeat_after(const HttpHead& reply) const {
  const auto closes = [](std::string_view value) {
    return ascii_lower(value).find("close") != std::string::npos;
  };
  return kept_body_ && step_ == Step::head && awaited_.size() == 1 && takes_requests_ && reply.version > 10 &&
         (reply.chunked || !reply.values_of("Content-Length").empty()) &&
         std::ranges::none_of(reply.values_of("Connection"), closes);
}

Result<> Conversation::undo_coding(HttpHead& reply) {
  if (!reply.values_of("Sec-WebSocket-Extensions").empty()) return fail("it uses an extension unasked");
  Words codings;
  for (const char* name : {"Content-Encoding", "Transfer-Encoding"}) {
    for (const std::string_view list : reply.values_of(name)) {
      for (const std::string_view coding : split(list, ','))
        codings.push_back(ascii_lower(without_padding(coding)));
    }
  }
  std::erase_if(codings,
                [](const std::string& coding) { return coding == "identity" || coding == "chunked"; });
  if (codings.empty() || !reply.has_body) return {};
  const bool is_known = codings[0] == "gzip" || codings[0] == "x-gzip" || codings[0] == "deflate";
  if (codings.size() > 1 || !is_known || !awaited_.front().takes_chunks) {
    return fail("it is compressed against the request, so a secret in it could not be masked");
  }
  for (const char* name : {"Content-Encoding", "Transfer-Encoding", "Content-Length"}) reply.remove(name);
  reply.headers.push_back({"Transfer-Encoding", "chunked"});
  reply.version = 11;
  inflater_.emplace();
  return {};
}

void Conversation::send_reply_head(std::string text) {
  mask_.apply(text);
  // Or the client would send its next request into a connection that we close.
  if (!takes_requests_ && last_reply_.empty() && awaited_.size() == 1 && reply_->head().status >= 200) {
    text.insert(text.find('\n') + 1, "Connection: close\r\n");
  }
  to_client += text;
}

Result<> Conversation::release_body(bool complete) {
  HttpHead& reply = reply_->head();
  if (is_repeat_) {
    reply_body_.clear();
    return {};
  }
  if (complete && inflater_ && !inflater_->is_whole()) return fail("its compressed body is cut off");
  if (rewrites_reply_) {
    if (reply_body_.size() > max_collected_body) return fail("it is too long");
    if (!complete) return {};
    reply_body_ = TRY(awaited_.front().handler.rewrite(reply.status, reply_body_));
    set_length(reply, reply_body_.size());
    send_reply_head(reply.text());
  }
  const size_t safe = mask_.apply(reply_body_);
  const size_t size = complete ? reply_body_.size() : safe;
  const bool chunked = !rewrites_reply_ && (inflater_ || (reply.chunked && reply.has_body));
  append_body(to_client, std::string_view(reply_body_).substr(0, size), complete, chunked);
  reply_body_.erase(0, size);
  rewrites_reply_ = false;
  return {};
}

void Conversation::server_ended(std::string_view cause) {
  if (state_ != State::open) return;
  // Only a body that is not chunked can end with the connection.
  if (in_reply_body_ && !reply_->head().chunked && (cause.empty() || !(rewrites_reply_ || inflater_))) {
    std::ignore = release_body(true);
  }
  // Without a reply, a client knows to try a kept-alive connection's request again; with ours it would not.
  const bool garbled =
      rewrites_reply_ || (!in_reply_body_ && !is_websocket_ && !awaited_.empty() && !from_server.empty());
  if (garbled) {
    to_client += own_reply("502 Bad Gateway", fmt::format("{}: {}", options_.host.text(),
                                                          cause.empty() ? "its reply is cut off" : cause));
  }
  state_ = cause.empty() || garbled ? State::finished : State::cut_off;
}

void Conversation::server_refused(std::string_view cause) {
  has_server_ = false;
  last_reply_ = own_reply("502 Bad Gateway",
                          fmt::format("no credential was sent to {}: {}", options_.host.text(), cause));
}

}  // namespace execgate
