#pragma once

#include "engine/settings/settings_tree.hpp"

// Each format's reader and writer. Text is UTF-8.
namespace execgate {

// Builds a tree from a parser's events.
class SettingsBuilder {
 public:
  // A list or table stays open until close(). False where it lies too deep.
  bool add(SettingsNode node);
  void close() { open_.pop_back(); }
  SettingsNode& innermost() { return *open_.back(); }
  // An empty table where nothing was added.
  SettingsNode take_root();

 private:
  SettingsNode document_{.type = SettingsNode::Type::list};
  std::vector<SettingsNode*> open_{&document_};
};

// In double quotes, as JSON, TOML and YAML all read it.
std::string quoted_setting(std::string_view text);

Result<SettingsNode> parse_json_settings(std::string_view text);
Result<SettingsNode> parse_toml_settings(std::string_view text);
Result<SettingsNode> parse_yaml_settings(std::string_view text);
Result<SettingsNode> parse_xml_settings(std::string_view text);
Result<SettingsNode> parse_line_settings(SettingsFormat format, std::string_view text);

std::string print_json_settings(const SettingsNode& root);
std::string print_toml_settings(const SettingsNode& root);
std::string print_yaml_settings(const SettingsNode& root);
std::string print_xml_settings(const SettingsNode& root);
std::string print_line_settings(SettingsFormat format, const SettingsNode& root);

}  // namespace execgate
