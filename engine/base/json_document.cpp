#include "engine/base/json_document.hpp"

#include <algorithm>
#include <boost/iterator/iterator_adaptor.hpp>
#include <nlohmann/json.hpp>

#include "engine/base/byte_order_mark.hpp"

namespace execgate {
namespace {

// nlohmann's events carry no position, so its input tells how far it has been read.
class TellingIterator : public boost::iterator_adaptor<TellingIterator, const char*> {
 public:
  TellingIterator(const char* at, const char** read_to) : iterator_adaptor_(at), read_to_(read_to) {}

 private:
  friend class boost::iterator_core_access;
  void increment() { *read_to_ = ++base_reference(); }
  void advance(difference_type count) { *read_to_ = base_reference() += count; }
  const char** read_to_;
};

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  using Type = JsonValue::Type;

  explicit TreeBuilder(JsonDocument& document)
      : document_(document),
        text_(document.text),
        read_to_(text_.data()),
        last_end_(text_.size() - without_byte_order_mark(text_).size()) {}

  Result<> build() {
    const TellingIterator first(std::to_address(text_.begin()), &read_to_),
        last(std::to_address(text_.end()), &read_to_);
    nlohmann::json::sax_parse(first, last, this, nlohmann::json::input_format_t::json, true, true);
    return outcome_;
  }

  bool null() override { return add_word(Type::null); }
  bool boolean(bool) override { return add_word(Type::boolean); }
  bool number_integer(number_integer_t) override { return add_word(Type::number); }
  bool number_unsigned(number_unsigned_t) override { return add_word(Type::number); }
  bool number_float(number_float_t, const string_t&) override { return add_word(Type::number); }
  bool binary(binary_t&) override { return false; }
  bool string(string_t& text) override { return has_no_nul(text) && add(Type::string, offset(), text); }
  bool start_object(size_t) override { return open(Type::object); }
  bool start_array(size_t) override { return open(Type::list); }
  bool end_object() override { return has_unique_keys(*open_.back()) && end_array(); }

  bool end_array() override {
    open_.back()->end = last_end_ = offset();
    open_.pop_back();
    return true;
  }

  bool key(string_t& text) override {
    if (!has_no_nul(text)) return false;
    key_ = text;
    key_begin_ = token_begin();
    last_end_ = offset();
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const size_t begin = token_begin();
    return stop(begin, "syntax error: " + syntax_cause(text_.substr(begin), error.what()));
  }

 private:
  uint32_t offset() const { return static_cast<uint32_t>(read_to_ - text_.data()); }
  bool follows(char separator) const {
    return text_.substr(skip_blanks(text_, last_end_)).starts_with(separator);
  }

  uint32_t token_begin() const {
    const size_t next = skip_blanks(text_, last_end_);
    const bool separated = next + 1 < offset() && (text_[next] == ',' || text_[next] == ':');
    return static_cast<uint32_t>(separated ? skip_blanks(text_, next + 1) : next);
  }

  std::string syntax_cause(std::string_view rest, std::string_view message) const {
    const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
      return std::ranges::any_of(starts, [&](auto start) { return rest.starts_with(start); });
    };
    if (rest.empty())
      return values_ == 0 ? "the file is empty; a policy is at least {}" : "the text ends too soon";
    if (follows(',') && starts_with_any({"]", "}"})) return "remove the comma before this bracket";
    if (starts_with_any({"'", "\u201c", "\u201d", "\u2018"})) return "text needs straight double quotes (\")";
    if (starts_with_any({"```"})) return "remove the ``` lines that came with the copied text";
    if (starts_with_any({"#"})) return "a comment starts with // or /*";
    if (starts_with_any({"\u00a0", "\u200b", "\u3000", "\ufeff"})) {
      return "an invisible character, such as a no-break space, stands here";
    }
    if (message.find("UTF-8") != std::string_view::npos)
      return "this text is not UTF-8; save the file as UTF-8";
    // The library's words, less its own idea of the place and its copy of the input.
    const size_t dash = message.find(" - ");
    message.remove_prefix(dash == std::string_view::npos ? message.find("] ") + 2 : dash + 3);
    message = message.substr(0, std::min(message.find("; last read"), message.find(" parsing '")));
    if (message == "invalid literal")
      return "unexpected " + excerpt(rest.substr(0, rest.find_first_of(" \r\n,:"))) +
             "; keys and text need double quotes";
    const bool lacks_comma = !open_.empty() && !open_.back()->items.empty() &&
                             key_begin_ < open_.back()->items.back().end && !follows(',') &&
                             starts_with_any({"\"", "{"}) && message.starts_with("unexpected");
    return lacks_comma ? "a comma is missing before this" : printable(message);
  }

  bool stop(size_t at, std::string_view cause) {
    outcome_ = document_.error_at(at, cause);
    return false;
  }

  bool has_no_nul(const std::string& text) {
    return text.find('\0') == std::string::npos || stop(token_begin(), "text cannot hold \\u0000");
  }

  bool has_unique_keys(const JsonValue& object) {
    sorted_.clear();
    for (const JsonValue& item : object.items) sorted_.emplace_back(item.key, item.key_begin);
    std::ranges::sort(sorted_);
    const auto twin = std::ranges::adjacent_find(sorted_, {}, [](const auto& key) { return key.first; });
    return twin == sorted_.end() || stop(twin[1].second, "duplicate key " + excerpt(twin->first));
  }

  // The lexer reads one character past a number, so the end is found here.
  bool add_word(Type type) {
    const std::string_view rest = text_.substr(token_begin(), offset() - token_begin());
    const std::string_view word =
        type == Type::number ? rest.substr(0, rest.find_first_not_of("+-.0123456789eE")) : rest;
    return add(type, token_begin() + static_cast<uint32_t>(word.size()), word);
  }

  bool add(Type type, uint32_t end, std::string_view text) {
    const uint32_t begin = token_begin();
    if (++values_ > JsonDocument::max_values) {
      return stop(begin, "too many values: the limit is 1,000,000, in at most 100,000 rules");
    }
    JsonValue& value = open_.empty() ? document_.root : open_.back()->items.emplace_back();
    const bool keyed = !open_.empty() && open_.back()->type == Type::object;
    value.type = type;
    value.key_begin = keyed ? key_begin_ : begin;
    value.begin = begin;
    value.end = last_end_ = end;
    if (keyed) value.key = std::move(key_);
    value.text = text;
    return true;
  }

  bool open(Type type) {
    if (open_.size() == JsonDocument::max_levels) {
      return stop(token_begin(),
                  fmt::format("nested too deep: the limit is {} levels", JsonDocument::max_levels));
    }
    if (!add(type, offset(), "")) return false;
    open_.push_back(open_.empty() ? &document_.root : &open_.back()->items.back());
    return true;
  }

  JsonDocument& document_;
  std::string_view text_;
  const char* read_to_;
  uint32_t last_end_;
  std::vector<JsonValue*> open_;
  std::string key_;
  uint32_t key_begin_ = 0;
  size_t values_ = 0;
  std::vector<std::pair<std::string_view, uint32_t>> sorted_;
  Result<> outcome_;
};

}  // namespace

const JsonValue* JsonValue::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &JsonValue::key);
  return type != Type::object || found == items.end() ? nullptr : &*found;
}

Result<JsonDocument> JsonDocument::parse(std::string_view name, std::string_view text) {
  JsonDocument document{name, text};
  if (text.size() > max_bytes) return fail("{}: too large: the limit is 16 MiB", printable(name));
  // The library would take a NUL for the end of the text, and drop the rest without a word.
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    return document.error_at(nul, "a NUL byte, as in UTF-16 or a binary file; save the file as UTF-8");
  }
  TRY(TreeBuilder(document).build());
  return document;
}

Failure JsonDocument::error_at(size_t offset, std::string_view cause) const {
  size_t line = 1, column = 1;
  for (size_t at = text.size() - without_byte_order_mark(text).size(); at < offset; ++at) {
    if (text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"))) {
      ++line;
      column = 1;
    } else if ((text[at] & 0xc0) != 0x80) {
      ++column;
    }
  }
  return fail("{}:{}:{}: {}", printable(name), line, column, cause);
}

size_t skip_blanks(std::string_view text, size_t offset) {
  while (offset < text.size()) {
    const char c = text[offset];
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
      ++offset;
    } else if (c == '/' && text.substr(offset).starts_with("//")) {
      offset = std::min(text.find_first_of("\r\n", offset), text.size());
    } else if (c == '/' && text.substr(offset).starts_with("/*")) {
      const size_t close = text.find("*/", offset + 2);
      if (close == std::string_view::npos) break;
      offset = close + 2;
    } else {
      break;
    }
  }
  return offset;
}

std::string excerpt(std::string_view text) {
  constexpr size_t longest = 120;
  return fmt::format("\"{}{}\"", printable(text.substr(0, longest)), text.size() > longest ? "..." : "");
}

}  // namespace execgate
