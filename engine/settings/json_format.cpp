#include <nlohmann/json.hpp>

#include "engine/base/json_document.hpp"
#include "engine/settings/formats.hpp"

namespace execgate {
namespace {

class JsonReader : public nlohmann::json_sax<nlohmann::json> {
 public:
  using enum SettingsNode::Type;

  bool null() override { return add(literal, "null"); }
  bool boolean(bool value) override { return add(literal, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(literal, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(literal, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& written) override {
    return add(literal, written);
  }
  bool string(string_t& value) override { return add(text, std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return add(table, ""); }
  bool start_array(size_t /*size*/) override { return add(list, ""); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    builder.close();
    return true;
  }
  bool key(string_t& name) override {
    key_ = std::move(name);
    return true;
  }
  bool parse_error(size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    error_offset = offset;
    return false;
  }

  SettingsBuilder builder;
  std::optional<size_t> error_offset;

 private:
  bool add(SettingsNode::Type type, std::string value) {
    return builder.add({std::exchange(key_, ""), type, std::move(value)});
  }
  std::string key_;
};

std::string without_trailing_commas(std::string_view text) {
  std::string plain(text);
  for (size_t at = 0; (at = skip_blanks(text, at)) < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
      if (at >= text.size()) break;
    } else if (text[at] == ',') {
      const size_t next = skip_blanks(text, at + 1);
      if (next < text.size() && (text[next] == '}' || text[next] == ']')) plain[at] = ' ';
    }
  }
  return plain;
}

void print_json_value(const SettingsNode& node, const std::string& indent, std::string& out) {
  if (node.is_scalar()) {
    out += node.type == SettingsNode::Type::text ? quoted_setting(node.text) : node.text;
    return;
  }
  const bool is_table = node.type == SettingsNode::Type::table;
  out += is_table ? '{' : '[';
  for (const SettingsNode& item : node.items) {
    out.append(&item == node.items.data() ? "" : ",").append(indent).append("  ");
    if (is_table) out.append(quoted_setting(item.key)).append(": ");
    print_json_value(item, indent + "  ", out);
  }
  out.append(node.items.empty() ? "" : indent).append(is_table ? "}" : "]");
}

}  // namespace

Result<SettingsNode> parse_json_settings(std::string_view text) {
  JsonReader reader;
  if (nlohmann::json::sax_parse(without_trailing_commas(text), &reader, nlohmann::json::input_format_t::json,
                                true, true))
    return reader.builder.take_root();
  if (!reader.error_offset) return fail("it is nested too deeply");
  return fail("line {}: it is not valid JSON",
              std::ranges::count(text.substr(0, *reader.error_offset - 1), '\n') + 1);
}

std::string print_json_settings(const SettingsNode& root) {
  std::string out;
  print_json_value(root, "\n", out);
  return out + '\n';
}

}  // namespace execgate
