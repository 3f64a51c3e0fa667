#include "launcher/decide/control_protocol.hpp"

#include <nlohmann/json.hpp>

namespace execgate {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 4> scope_names{"once", "run", "always", "prefix"};
constexpr std::string_view decision_start = R"({"type":"CUSTOM","name":"decision","value":)";

std::string event_line(std::string_view name, std::string_view value) {
  return fmt::format(R"({{"type":"CUSTOM","name":"{}","value":{}}})", name, value) + '\n';
}

Json parse_shallow(std::string_view line) {
  return Json::parse(line, [](int depth, Json::parse_event_t, Json&) {
    if (depth > 8) throw std::runtime_error("nested too deeply");
    return true;
  });
}

Question question_from(const Json& value) {
  const auto text = [&](const char* key) {
    return value.at(key).is_null() ? "" : value.at(key).get<std::string>();
  };
  Question question{
      text("approvalId"), text("title"), ActionKind::command, text("target"),    value.at("argv"),
      text("exe"),        text("cwd"),   text("rule"),        value.at("chain"), value.at("alwaysOffered")};
  // A run of 0.1.0 sends none of these.
  question.details = {value.value("variables", Words()), value.value("unseenCode", false),
                      value.contains("prefix") ? text("prefix") : ""};
  question.reserved_for = value.value("reservedFor", Words());
  for (const ActionKind kind : {ActionKind::network, ActionKind::file_write, ActionKind::http}) {
    if (text("kind") == name_of(kind)) question.kind = kind;
  }
  return question;
}

}  // namespace

std::string_view scope_name(Scope scope) {
  return scope_names.at(static_cast<size_t>(scope));
}

Result<Scope> parse_scope(std::string_view name) {
  const auto* found = std::ranges::find(scope_names, name);
  if (found == scope_names.end()) return fail("the scope must be once, run, always or prefix");
  return static_cast<Scope>(found - scope_names.begin());
}

std::string question_json(const Question& question) {
  return fmt::format(
      R"({{"approvalId":{},"title":{},"kind":"{}","target":{},"argv":{},"cwd":{},"rule":{},"chain":{},"exe":{},"alwaysOffered":{},)"
      R"("variables":{},"unseenCode":{},"prefix":{},"reservedFor":{}}})",
      json_string(question.id), json_string(question.title), name_of(question.kind),
      json_string(question.target), json_strings(question.argv), json_string(question.cwd),
      question.rule.empty() ? "null" : json_string(question.rule), json_strings(question.chain),
      json_string(question.exe), question.always_offered, json_strings(question.details.variables),
      question.details.has_unseen_code,
      question.offers(Scope::prefix) ? json_string(question.details.prefix) : "null",
      json_strings(question.reserved_for));
}

std::string encode_requested(const Question& question) {
  return event_line("approval-requested", question_json(question));
}

std::string encode_resolved(const Question& question, Ending ending, const Answer& answer) {
  const char* by = std::array{"approver", "timeout", "withdrawn"}.at(static_cast<size_t>(ending));
  return event_line("approval-resolved",
                    fmt::format(R"({{"approvalId":{},"approved":{},"scope":"{}","by":"{}"}})",
                                json_string(question.id), answer.approved, scope_name(answer.scope), by));
}

std::string encode_decision(std::string_view audit_line) {
  return event_line("decision", audit_line);
}

std::string encode_reloaded(const Reloaded& reloaded) {
  return event_line("reloaded", fmt::format(R"({{"run":{},"left":{}}})", json_string(reloaded.run),
                                            json_strings(reloaded.left)));
}

std::string encode_acknowledged(std::string_view error) {
  return event_line("acknowledged", fmt::format(R"({{"error":{}}})", json_string(error)));
}

Result<std::optional<ControlEvent>> decode_event(std::string_view line) try {
  if (line.starts_with(decision_start) && line.ends_with('}')) {
    return DecisionMade{
        std::string(line.substr(decision_start.size(), line.size() - decision_start.size() - 1))};
  }
  const Json event = parse_shallow(line);
  const std::string name = event.at("name");
  const Json& value = event.at("value");
  if (name == "approval-requested") {
    const Question question = question_from(value);
    return QuestionRaised{question, question_json(question)};
  }
  if (name == "approval-resolved") return QuestionResolved{value.at("approvalId"), value.at("approved")};
  if (name == "reloaded") return Reloaded{value.at("run"), value.at("left")};
  if (name == "acknowledged") return Acknowledged{value.at("error")};
  return std::nullopt;
} catch (const std::exception& error) {
  return fail("not an event of execgate's: {}", printable(error.what()));
}

std::string encode_request(const ControlRequest& request) {
  std::string line = fmt::format(R"({{"acknowledge":{},"decisions":{},"reload":{})", request.acknowledge,
                                 request.decisions, request.reload);
  if (request.id) {
    line += fmt::format(R"(,"approvalId":{},"approved":{},"scope":"{}","reason":{})",
                        json_string(*request.id), request.answer.approved, scope_name(request.answer.scope),
                        json_string(request.answer.reason));
  }
  return line + "}\n";
}

Result<ControlRequest> decode_request(std::string_view line) try {
  const Json json = parse_shallow(line);
  const auto text = [&](const char* key, const char* otherwise) {
    return json.contains(key) && !json.at(key).is_null() ? json.at(key).get<std::string>() : otherwise;
  };
  ControlRequest request{.acknowledge = json.value("acknowledge", false),
                         .decisions = json.value("decisions", false),
                         .reload = json.value("reload", false)};
  if (json.contains("approvalId") || !(request.acknowledge || request.decisions || request.reload)) {
    request.id = json.at("approvalId").get<std::string>();
    request.answer = {json.at("approved").get<bool>(), TRY(parse_scope(text("scope", "once"))),
                      text("reason", "")};
  }
  return request;
} catch (const std::exception& error) {
  return fail("not an answer: {}", printable(std::string_view(error.what()).substr(0, 200)));
}

Words take_lines(std::string& buffer) {
  const size_t length = buffer.rfind('\n') + 1;
  const auto pieces = split(std::string_view(buffer).substr(0, length), '\n');
  Words lines(pieces.begin(), pieces.end());
  buffer.erase(0, length);
  return lines;
}

}  // namespace execgate
