#include <algorithm>

#include "engine/settings/formats.hpp"

// Formats with a setting a line. A value keeps its quotes and escapes, so it is written back as it was. A key
// without a value is a literal.
namespace execgate {
namespace {

constexpr std::string_view line_blanks = " \t\r\f";
constexpr size_t not_found = std::string_view::npos;

// These count without a value.
constexpr std::string_view npm_switches[] = {"ignore-scripts",  "engine-strict", "save-exact",
                                             "strict-ssl",      "offline",       "prefer-offline",
                                             "legacy-peer-deps"};

struct Dialect {
  std::string_view comment_marks;
  std::string_view separators;
  std::string_view printed_separator;
  bool has_sections = false;
  bool has_quotes = false;  // and comments after a value
};

Dialect dialect_of(SettingsFormat format) {
  if (format == SettingsFormat::npmrc) return {"#;", "=", "=", true, true};
  if (format == SettingsFormat::ini) return {"#;", "=:", " = ", true};
  if (format == SettingsFormat::properties) return {"#!", "=: \t", "="};
  if (format == SettingsFormat::dotenv) return {"#", "=", "=", false, true};
  return {"#", "= \t", " ", false, true};
}

std::string_view stripped(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(line_blanks) + 1);
  return text.substr(std::min(text.find_first_not_of(line_blanks), text.size()));
}

// The first of `marks` that is neither escaped nor, where there are quotes, in them.
size_t find_unquoted(std::string_view text, std::string_view marks, bool has_quotes) {
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (quote != 0) {
      if (text[at] == quote) quote = 0;
    } else if (has_quotes && (text[at] == '"' || text[at] == '\'') && (at == 0 || text[at - 1] == ' ')) {
      quote = text[at];
    } else if (marks.find(text[at]) != not_found) {
      return at;
    }
  }
  return not_found;
}

class LineReader {
 public:
  LineReader(SettingsFormat format, std::string_view text)
      : format_(format), dialect_(dialect_of(format)), rest_(text) {}

  Result<SettingsNode> read() {
    SettingsNode root;
    SettingsNode* section = &root;
    size_t last_indent = 0;
    while (!rest_.empty()) {
      const std::string_view whole = take_line();
      const std::string_view line = stripped(whole);
      if (line.empty() || dialect_.comment_marks.find(line[0]) != not_found) continue;
      const size_t indent = whole.find_first_not_of(line_blanks);
      if (format_ == SettingsFormat::ini && indent > last_indent && !section->items.empty()) {
        section->items.back().text.append("\n    ").append(line);
        continue;
      }
      last_indent = indent;
      if (dialect_.has_sections && line[0] == '[' && line.find(']') != not_found) {
        section = &root.items.emplace_back(SettingsNode{std::string(line.substr(1, line.find(']') - 1))});
      } else if (SettingsNode setting = TRY(read_setting(std::string(line))); setting.is_scalar()) {
        section->items.push_back(std::move(setting));
      }
    }
    return root;
  }

 private:
  std::string_view take_line() {
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
    ++number_;
    return line;
  }

  Result<SettingsNode> read_setting(std::string line) {
    while (format_ == SettingsFormat::properties && (line.size() - line.find_last_not_of('\\')) % 2 == 0) {
      line.pop_back();
      line += stripped(take_line());
    }
    if (format_ == SettingsFormat::dotenv && line.starts_with("export ")) line.erase(0, 7);
    const size_t mark = find_unquoted(line, dialect_.separators, dialect_.has_quotes);
    const std::string key(stripped(std::string_view(line).substr(0, mark)));
    // A stray line may be the rest of a secret. To npm and Java it is a key that they do not know.
    const bool is_stray = key.empty() || (mark == not_found && (format_ != SettingsFormat::npmrc ||
                                                                std::ranges::count(npm_switches, key) == 0));
    if (is_stray && (format_ == SettingsFormat::npmrc || format_ == SettingsFormat::properties))
      return SettingsNode{};
    if (is_stray) return fail("line {}: it is no setting", number_);
    if (mark == not_found) return SettingsNode{key, SettingsNode::Type::literal};
    std::string value(stripped(std::string_view(line).substr(mark + 1)));
    if (line_blanks.find(line[mark]) != not_found && value.find_first_of(dialect_.separators) == 0)
      value = stripped(std::string_view(value).substr(1));
    if (format_ == SettingsFormat::dotenv && value.find_first_of("\"'") == 0) {
      for (std::string_view last = std::string_view(value).substr(1);
           find_unquoted(last, value.substr(0, 1), false) == not_found;) {
        if (rest_.empty()) return fail("line {}: a quote is not closed", number_);
        value.append("\n").append(last = take_line());
      }
    }
    if (dialect_.has_quotes)
      value.resize(
          stripped(std::string_view(value).substr(0, find_unquoted(value, dialect_.comment_marks, true)))
              .size());
    return SettingsNode{key, SettingsNode::Type::text, std::move(value)};
  }

  SettingsFormat format_;
  Dialect dialect_;
  std::string_view rest_;
  size_t number_ = 0;
};

}  // namespace

Result<SettingsNode> parse_line_settings(SettingsFormat format, std::string_view text) {
  return LineReader(format, text).read();
}

std::string print_line_settings(SettingsFormat format, const SettingsNode& root) {
  std::string out;
  for (const SettingsNode& item : root.items) {
    if (item.type == SettingsNode::Type::text) {
      out.append(item.key).append(dialect_of(format).printed_separator).append(item.text).append("\n");
    } else {
      out += item.is_scalar() ? item.key + "\n" : "[" + item.key + "]\n" + print_line_settings(format, item);
    }
  }
  return out;
}

}  // namespace execgate
