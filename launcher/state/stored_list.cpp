#include "launcher/state/stored_list.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include "engine/policy/value_reader.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// JSON cannot hold bytes that are not UTF-8, so what is not plainly printable is kept as {"hex": ...}.
std::string item_json(const std::string& item) {
  return printable(item) == item ? json_string(item)
                                 : fmt::format(R"({{"hex": "{}"}})", boost::algorithm::hex(item));
}

Result<> check_hex(std::string_view text) {
  if (text.size() % 2 != 0 || text.find_first_not_of("0123456789ABCDEF") != std::string_view::npos)
    return fail("not hex");
  return {};
}

}  // namespace

std::string name_for_path(const std::string& path) {
  return to_string(boost::uuids::name_generator_sha1(boost::uuids::ns::url())(path));
}

Result<Words> read_stored_list(const std::string& path) {
  const auto text = read_file(path, JsonDocument::max_bytes);
  if (!text && text.error().code == ENOENT) return Words();
  if (!text) return Failure(text.error());
  const JsonDocument document = TRY(JsonDocument::parse(path, *text));
  const ValueReader values(document);
  const JsonValue* version = TRY(values.required(document.root, "version", "stored list"));
  if (version->text != "1") return values.error(*version, "a later execgate wrote this file");
  const JsonValue* list = TRY(values.required(document.root, "items", "stored list"));
  TRY(values.expect(*list, JsonValue::Type::list, "items"));
  Words items;
  for (const JsonValue& item : list->items) {
    const JsonValue* hex = item.find("hex");
    items.push_back(hex == nullptr ? TRY(values.text(item, "items"))
                                   : boost::algorithm::unhex(TRY(values.text(*hex, "hex", check_hex))));
  }
  return items;
}

std::string stored_list_text(std::string_view subject, const Words& items) {
  Words lines;
  for (const std::string& item : items) lines.push_back("\n  " + item_json(item));
  return fmt::format("{{\"version\": 1, \"subject\": {}, \"items\": [{}\n]}}\n", json_string(subject),
                     join(lines, ","));
}

}  // namespace execgate
