#include "engine/policy/policy_file.hpp"

#include <sha2.h>
#include <strings.h>

#include <algorithm>

#include "engine/hosts/host_rule.hpp"
#include "engine/policy/entries.hpp"
#include "engine/policy/value_reader.hpp"

namespace execgate {
namespace {

using Name = std::string_view;
constexpr Name decision_names[] = {"allow", "ask", "deny"};
constexpr Name mode_names[] = {"enforce", "report"};
constexpr Name rule_keys[] = {"match", "except", "reason", "scope", "unless", "children", "network"};
constexpr Name credential_keys[] = {"env", "hosts", "header", "format"};
constexpr Name scope_names[] = {"direct"};
constexpr Name unless_names[] = {"harmless"};
constexpr Name children_names[] = {"judge"};

// The keys that each object may hold, by its name. That of the whole policy is empty.
std::map<Name, std::vector<Name>> policy_outline() {
  std::map<Name, std::vector<Name>> outline{{"", {"$schema", "version"}}};
  std::vector<Name> keys = all_policy_keys();
  std::ranges::sort(keys);
  for (const Name key : keys) {
    const size_t dot = key.find('.');
    const Name first = key.substr(0, dot);
    if (outline[""].back() != first) outline[""].push_back(first);
    if (dot != Name::npos) outline[first].push_back(key.substr(dot + 1));
  }
  return outline;
}

Result<> check_variable(std::string_view text) {
  if (!is_variable_name(text)) return fail("not a variable's name (write it with no $)");
  return {};
}

Result<> check_credential_host(std::string_view text) {
  if (TRY(HostRule::parse(text)).kind == HostRule::Kind::everything)
    return fail("a credential cannot go to every host");
  return {};
}

Result<> check_header(std::string_view text) {
  const auto is_token = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (text.empty() || !std::ranges::all_of(text, is_token)) return fail("not a header's name");
  return {};
}

Result<> check_header_format(std::string_view text) {
  if (printable(text) != text) return fail("a header cannot hold control characters");
  const size_t at = text.find("%s");
  if (at == std::string_view::npos || at != text.rfind("%s"))
    return fail("it needs one %s, where the secret goes");
  return {};
}

Result<> check_audit_socket(std::string_view text) {
  if (!text.starts_with('/')) return fail("not an absolute path");
  return {};
}

Result<> check_group(std::string_view text) {
  if (text.empty() || text.find_first_of(" :") != std::string_view::npos || printable(text) != text)
    return fail("not a group's name or number");
  return {};
}

std::string sha256_of(std::string_view text) {
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digits{};
  return SHA256Data(reinterpret_cast<const uint8_t*>(text.data()), text.size(), digits.data());
}

class PolicyReader {
 public:
  PolicyReader(const JsonDocument& document, Layer layer)
      : text_(document.text),
        root_(document.root),
        values_(document),
        file_{.name = std::string(document.name), .layer = layer, .sha256 = sha256_of(text_)} {}

  Result<PolicyFile> read() {
    TRY(check_outline());
    for (const Name key : all_policy_keys()) {
      if (const JsonValue* value = stated(key))
        file_.stated[key] = text_.substr(value->begin, value->end - value->begin);
    }
    for (const auto& [key, setting] : setting_keys) {
      const JsonValue* value = stated(key);
      if (value == nullptr) continue;
      file_.rules.*
          setting = {static_cast<Decision>(TRY(values_.choice(*value, key, decision_names))), file_.layer};
    }
    for (const CommandList& list : command_lists) {
      if (const JsonValue* value = stated(list.key)) TRY(read_commands(*value, list));
    }
    for (const EntryList& list : entry_lists) {
      if (const JsonValue* value = stated(list.key)) TRY(read_entries(*value, list));
    }
    for (const Requirement& requirement : requirements) {
      const JsonValue* value = stated(requirement.key);
      if (value != nullptr) TRY(values_.choice(*value, requirement.key, {&requirement.value, 1}));
      file_.rules.*requirement.is_required = value != nullptr;
    }
    for (const QuantityKey& quantity : quantity_keys) {
      if (const JsonValue* value = stated(quantity.key)) TRY(read_quantity(*value, quantity));
    }
    TRY(read_oversight());
    if (const JsonValue* value = stated("scripts")) TRY(read_scripts(*value));
    if (const JsonValue* value = stated("credentials")) {
      TRY(count_rules(*value, JsonValue::Type::list, "credentials"));
      for (const JsonValue& item : value->items) file_.rules.credentials.push_back(TRY(credential(item)));
    }
    return std::move(file_);
  }

 private:
  Result<> check_outline() const {
    // First, since a later format may have keys that this release does not know.
    if (const JsonValue* version = root_.find("version")) {
      TRY(values_.expect(*version, JsonValue::Type::number, "version"));
      if (version->text != "1" && version->text != "1.0")
        return values_.error(*version, "version: this execgate reads only version 1");
    }
    const auto outline = policy_outline();
    for (const auto& [section, keys] : outline) {
      if (section.empty()) continue;
      if (const JsonValue* value = root_.find(section)) TRY(values_.expect_object(*value, section, keys));
      for (const Name key : keys) {
        if (const JsonValue* stray = root_.find(key)) {
          return values_.key_error(
              *stray, fmt::format(R"(unknown key "{0}" in the policy; did you mean "{1}": {{"{0}": ...}}?)",
                                  key, section));
        }
      }
    }
    if (const JsonValue* schema = root_.find("$schema")) TRY(values_.text(*schema, "$schema"));
    return values_.expect_object(root_, "the policy", outline.at(""));
  }

  const JsonValue* stated(std::string_view key) const {
    const size_t dot = key.find('.');
    const JsonValue* value = root_.find(key.substr(0, dot));
    if (value != nullptr && dot != std::string_view::npos) value = value->find(key.substr(dot + 1));
    return value;
  }

  Result<> count_rules(const JsonValue& value, JsonValue::Type type, std::string_view what) {
    TRY(values_.expect(value, type, what));
    if (value.items.size() > room_)
      return values_.error(value.items[room_], "too many rules: the limit is 100,000");
    room_ -= value.items.size();
    return {};
  }

  Result<> read_commands(const JsonValue& value, const CommandList& list) {
    TRY(count_rules(value, JsonValue::Type::list, list.key));
    auto& rules = file_.rules.*list.rules;
    rules.reserve(value.items.size());
    for (const JsonValue& item : value.items) rules.push_back(TRY(command_rule(item, list)));
    return {};
  }

  Result<CommandRule> command_rule(const JsonValue& value, const CommandList& list) const {
    const bool is_object = value.type == JsonValue::Type::object;
    if (is_object) TRY(values_.expect_object(value, "a rule", rule_keys));
    const JsonValue* match = is_object ? TRY(values_.required(value, "match", list.key)) : &value;
    CommandRule rule{.match = TRY(values_.text(*match, list.key, check_command_pattern)),
                     .layer = file_.layer};
    for (const JsonValue& item : value.items) {
      if ((item.key == "children" || item.key == "network") && list.decision != Decision::allow) {
        return values_.key_error(item,
                                 fmt::format("{}: only an allow rule takes \"{}\"", list.key, item.key));
      }
      if (item.key == "unless" && list.decision == Decision::allow)
        return values_.key_error(item, fmt::format("{}: only an ask or a deny takes \"unless\"", list.key));
      if (item.key == "unless") rule.unless_harmless = TRY(values_.choice(item, item.key, unless_names)) == 0;
      if (item.key == "except") rule.except = TRY(values_.texts(item, item.key, check_command_pattern));
      if (item.key == "reason") rule.reason = TRY(values_.text(item, item.key));
      if (item.key == "scope") rule.direct_only = TRY(values_.choice(item, item.key, scope_names)) == 0;
      if (item.key == "children")
        rule.judge_children = TRY(values_.choice(item, item.key, children_names)) == 0;
      if (item.key == "network") rule.network = TRY(values_.texts(item, item.key, check_host_rule));
    }
    return rule;
  }

  Result<> read_entries(const JsonValue& value, const EntryList& list) {
    TRY(count_rules(value, JsonValue::Type::list, list.key));
    const auto check = [&](std::string_view text) { return check_entry(text, list, file_.layer); };
    for (JsonValue item : value.items) {
      if (list.kind == EntryList::Kind::port && item.type != JsonValue::Type::string) {
        TRY(values_.expect(item, JsonValue::Type::number, list.key));
        item.type = JsonValue::Type::string;
        if (item.text.ends_with(".0")) item.text.resize(item.text.size() - 2);
      }
      (file_.rules.*list.entries).push_back({TRY(values_.text(item, list.key, check)), file_.layer});
    }
    return {};
  }

  Result<> read_quantity(JsonValue value, const QuantityKey& quantity) {
    if (value.type == JsonValue::Type::number) value.type = JsonValue::Type::string;
    const auto check = [&](std::string_view text) -> Result<> {
      file_.rules.*quantity.value = TRY(parse_quantity(text, quantity.unit));
      return {};
    };
    TRY(values_.text(value, quantity.key, check));
    return {};
  }

  Result<> read_oversight() {
    if (const JsonValue* value = stated("mode"))
      file_.reports_only = TRY(values_.choice(*value, "mode", mode_names)) == 1;
    auto& sinks = file_.rules.audit_sinks;
    if (const JsonValue* value = stated("audit.socket"))
      sinks.push_back(
          {TRY(values_.text(*value, "audit.socket", check_audit_socket)), false, !file_.reports_only});
    if (const JsonValue* value = stated("audit.syslog")) {
      TRY(values_.expect(*value, JsonValue::Type::boolean, "audit.syslog"));
      if (text_[value->begin] == 't') sinks.push_back({"/dev/log", true, !file_.reports_only});
    }
    if (const JsonValue* value = stated("approvers.group"))
      file_.rules.approver_groups = {TRY(values_.text(*value, "approvers.group", check_group))};
    return {};
  }

  Result<> read_scripts(const JsonValue& value) {
    TRY(count_rules(value, JsonValue::Type::object, "scripts"));
    for (const JsonValue& item : value.items)
      file_.rules.scripts[item.key] = TRY(values_.text(item, "scripts"));
    return {};
  }

  Result<CredentialRule> credential(const JsonValue& value) const {
    TRY(values_.expect_object(value, "a credential", credential_keys));
    const JsonValue* env = TRY(values_.required(value, "env", "credentials"));
    const JsonValue* hosts = TRY(values_.required(value, "hosts", "credentials"));
    CredentialRule rule{.header = "Authorization", .layer = file_.layer};
    rule.env = TRY(values_.text(*env, "env", check_variable));
    rule.hosts = TRY(values_.texts(*hosts, "hosts", check_credential_host));
    if (rule.hosts.empty()) return values_.error(*hosts, "hosts: a credential needs at least one host");
    if (const JsonValue* header = value.find("header"))
      rule.header = TRY(values_.text(*header, "header", check_header));
    rule.format = strcasecmp(rule.header.c_str(), "Authorization") == 0 ? "Bearer %s" : "%s";
    if (const JsonValue* format = value.find("format")) {
      rule.format = TRY(values_.text(*format, "format", check_header_format));
    }
    return rule;
  }

  std::string_view text_;
  const JsonValue& root_;
  ValueReader values_;
  PolicyFile file_;
  size_t room_ = max_policy_rules;
};

}  // namespace

Result<PolicyFile> parse_policy(std::string_view name, std::string_view text, Layer layer) {
  const JsonDocument document = TRY(JsonDocument::parse(name, text));
  return PolicyReader(document, layer).read();
}

}  // namespace execgate
