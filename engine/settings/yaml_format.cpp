#include <yaml.h>

#include <algorithm>
#include <memory>

#include "engine/settings/formats.hpp"

namespace execgate {
namespace {

class YamlReader {
 public:
  // `budget` bounds what aliases can make of a small file.
  YamlReader(yaml_document_t& document, size_t budget) : document_(document), budget_(budget) {}

  Result<SettingsNode> read(int index, size_t depth) {
    const yaml_node_t& value = *yaml_document_get_node(&document_, index);
    const size_t cost = 1 + (value.type == YAML_SCALAR_NODE ? value.data.scalar.length : 0);
    if (depth >= SettingsNode::max_depth || cost > budget_) return fail("it is nested too deeply");
    budget_ -= cost;
    SettingsNode node;
    if (value.type == YAML_SCALAR_NODE) {
      node.text.assign(reinterpret_cast<const char*>(value.data.scalar.value), value.data.scalar.length);
      const bool is_plain = value.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && is_bare(node.text);
      node.type = is_plain ? SettingsNode::Type::literal : SettingsNode::Type::text;
    } else if (value.type == YAML_SEQUENCE_NODE) {
      node.type = SettingsNode::Type::list;
      for (const int item : std::span(value.data.sequence.items.start, value.data.sequence.items.top))
        node.items.push_back(TRY(read(item, depth + 1)));
    } else {
      for (const auto& pair : std::span(value.data.mapping.pairs.start, value.data.mapping.pairs.top)) {
        node.items.push_back(TRY(read(pair.value, depth + 1)));
        node.items.back().key = TRY(read(pair.key, depth + 1)).text;
      }
    }
    return node;
  }

  // Only such a word can be a number or a switch, and it needs no quotes anywhere.
  static bool is_bare(std::string_view text) {
    const auto fits = [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("_.~+-<").find(static_cast<char>(c)) != std::string_view::npos;
    };
    return text != "-" && !text.starts_with("--") && !text.starts_with("..") &&
           std::ranges::all_of(text, fits);
  }

 private:
  yaml_document_t& document_;
  size_t budget_;
};

void print_yaml_value(const SettingsNode& node, const std::string& indent, std::string& out) {
  const bool is_table = node.type == SettingsNode::Type::table;
  if (node.is_scalar()) {
    out += node.type == SettingsNode::Type::text ? quoted_setting(node.text) : node.text;
  } else if (node.items.empty()) {
    out += is_table ? "{}" : "[]";
  }
  for (const SettingsNode& item : node.items) {
    // In quotes, Ruby would not take `:sources` for a symbol, nor would Bundler find a key with a URL in it.
    std::string letters = item.key;
    std::erase_if(letters, [](char c) { return c == ':' || c == '/'; });
    const bool is_bare = !letters.empty() && !item.key.ends_with(':') && YamlReader::is_bare(letters);
    out += indent + (!is_table ? "- " : (is_bare ? item.key : quoted_setting(item.key)) + ": ");
    print_yaml_value(item, indent + "  ", out);
  }
}

}  // namespace

Result<SettingsNode> parse_yaml_settings(std::string_view text) {
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) return fail("out of memory");
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> own_parser(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  yaml_document_t document;
  if (yaml_parser_load(&parser, &document) == 0)
    return fail("line {}: it is not valid YAML", parser.problem_mark.line + 1);
  const std::unique_ptr<yaml_document_t, void (*)(yaml_document_t*)> own_document(&document,
                                                                                  yaml_document_delete);
  if (yaml_document_get_root_node(&document) == nullptr) return SettingsNode{};
  return YamlReader(document, 4096 + 8 * text.size()).read(1, 1);
}

std::string print_yaml_settings(const SettingsNode& root) {
  std::string out;
  print_yaml_value(root, "\n", out);
  return out.substr(out.starts_with('\n') ? 1 : 0) + '\n';
}

}  // namespace execgate
