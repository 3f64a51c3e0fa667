#pragma once

#include "launcher/decide/control_client.hpp"

// The JSON lines of the control socket. Encoded lines end in a newline.
namespace execgate {

// A question's id holds a whole command line, escaped twice over.
constexpr size_t max_control_line = size_t{64} << 20U;

struct ControlRequest {
  std::optional<std::string> id{};  // of the question that `answer` answers
  Answer answer{};
  bool acknowledge = false;
  bool decisions = false;
  bool reload = false;
};

std::string_view scope_name(Scope scope);
Result<Scope> parse_scope(std::string_view name);

std::string question_json(const Question& question);
std::string encode_requested(const Question& question);
std::string encode_resolved(const Question& question, Ending ending, const Answer& answer);
std::string encode_decision(std::string_view audit_line);
std::string encode_reloaded(const Reloaded& reloaded);
std::string encode_acknowledged(std::string_view error);
// Nothing for an event of a later version.
Result<std::optional<ControlEvent>> decode_event(std::string_view line);

std::string encode_request(const ControlRequest& request);
Result<ControlRequest> decode_request(std::string_view line);

// Takes the whole lines off the front of `buffer`.
Words take_lines(std::string& buffer);

}  // namespace execgate
