#include "launcher/box/box_record.hpp"

#include <sys/file.h>

#include "engine/base/json_document.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr std::pair<const char*, std::string BoxRecord::*> record_texts[] = {
    {"image", &BoxRecord::image},   {"container", &BoxRecord::container},
    {"kind", &BoxRecord::kind},     {"workspace", &BoxRecord::workspace},
    {"source", &BoxRecord::source}, {"folder", &BoxRecord::folder}};

Failure no_such_box(const std::string& name) {
  return Failure(Error{fmt::format("there is no box {}; see `execgate box ls`", name), ENOENT});
}

}  // namespace

Result<BoxPlaces> BoxPlaces::of(const Places& places, const std::string& name) {
  constexpr size_t max_length = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.size() > max_length || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_plain)) {
    return fail(
        "{} is no name for a box: use up to 64 letters, digits, '.', '-' and '_', starting with a letter or "
        "digit",
        excerpt(name));
  }
  return BoxPlaces{name, places.state + "/boxes/" + name, places.sandbox + "/boxes/" + name, "box." + name};
}

Result<Fd> BoxPlaces::lock(int operation) const {
  auto folder = open_file(state, O_RDONLY | O_DIRECTORY);
  if (!folder && folder.error().code == ENOENT) return no_such_box(name);
  if (folder && ::flock(folder->get(), operation | LOCK_NB) != 0)
    return fail("the box {} is {}", name,
                operation == LOCK_SH ? "being made or removed" : "in use: end its runs first");
  return folder;
}

Result<BoxRecord> BoxRecord::load(const Places& places, const std::string& name) {
  const std::string path = TRY(BoxPlaces::of(places, name)).state + "/box.json";
  const auto text = read_file(path, JsonDocument::max_bytes);
  if (!text) return text.error().code == ENOENT ? no_such_box(name) : Failure(text.error());
  const JsonDocument document = TRY(JsonDocument::parse(path, *text));
  const auto field = [&](std::string_view key) {
    const JsonValue* value = document.root.find(key);
    return value != nullptr ? *value : JsonValue{};
  };
  if (field("version").text != "1") return fail("{} is from another version of execgate", printable(path));
  BoxRecord record{name};
  for (const auto& [key, member] : record_texts) record.*member = field(key).text;
  for (const JsonValue& variable : field("variables").items) record.variables.push_back(variable.text);
  record.created = std::strtoll(field("created").text.c_str(), nullptr, 10);
  if (!record.workspace.starts_with('/') || record.container.empty())
    return fail("{} is damaged", printable(path));
  return record;
}

Words BoxRecord::names(const Places& places) {
  Words found = list_folder(places.state + "/boxes").value_or(Words{});
  std::erase_if(found, [&](const std::string& each) {
    return ::access(fmt::format("{}/boxes/{}/box.json", places.state, each).c_str(), F_OK) != 0;
  });
  std::ranges::sort(found);
  return found;
}

Result<> BoxRecord::save(const Places& places) const {
  std::string text =
      fmt::format(R"({{"version":1,"created":{},"variables":{})", created, json_strings(variables));
  for (const auto& [key, member] : record_texts)
    text += fmt::format(",\"{}\":{}", key, json_string(this->*member));
  return replace_file(TRY(BoxPlaces::of(places, name)).state + "/box.json", text + "}\n");
}

}  // namespace execgate
