#include "launcher/state/secret_store.hpp"

#include "engine/secrets/brokering.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// The first line; each of the others is NAME=value.
constexpr std::string_view store_format = "execgate-secrets 1";
constexpr size_t largest_store = 16 << 20;

// The file may have been through an editor.
Words lines_of_store(std::string_view text) {
  Words lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!without_padding(line).empty()) lines.emplace_back(without_padding(line));
  }
  return lines;
}

void forget_variable(Environment& secrets, std::string_view variable) {
  secrets.unset(variable);
  secrets.unset(command_key(variable));
}

Result<> write_store(const Places& places, const Environment& secrets) {
  return replace_file(store_path(places),
                      fmt::format("{}\n{}\n", store_format, join(secrets.entries(), "\n")));
}

}  // namespace

std::string store_path(const Places& places) {
  return places.state + "/secrets";
}

Result<Environment> read_stored_secrets(const Places& places) {
  const std::string path = store_path(places);
  const auto file = open_file(path, O_RDONLY);
  if (!file) return file.error().code == ENOENT ? Result<Environment>(Environment()) : Failure(file.error());
  if ((TRY(status_of(file->get())).st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail("{0} is open to other users; run: chmod 600 {0}", shell_quoted(path));
  }
  const std::string text = TRY(read_all(file->get(), largest_store));
  Words lines = lines_of_store(text);
  if (lines.empty() || lines.front() != store_format) {
    return fail("{} does not start with \"{}\": it is damaged, or from a later release", printable(path),
                store_format);
  }
  lines.erase(lines.begin());
  // Such a line may be a secret, and would be listed as a name.
  if (std::ranges::any_of(lines,
                          [](const std::string& line) { return line.find('=') == std::string::npos; })) {
    return fail("{} has a line that is not NAME=value", printable(path));
  }
  return Environment(std::move(lines));
}

std::string_view variable_of_stored(std::string_view entry) {
  return entry.substr(0, entry.find_first_of(":="));
}

Result<> store_secret(const Places& places, std::string_view name, std::string_view value) {
  const Fd lock = TRY(lock_folder(places.state));
  Environment secrets = TRY(read_stored_secrets(places));
  forget_variable(secrets, variable_of_stored(name));
  secrets.set(name, value);
  return write_store(places, secrets);
}

Result<> remove_secrets(const Places& places, std::span<const std::string_view> names) {
  const Fd lock = TRY(lock_folder(places.state));
  Environment secrets = TRY(read_stored_secrets(places));
  const size_t before = secrets.entries().size();
  for (const std::string_view name : names) forget_variable(secrets, name);
  if (secrets.entries().size() == before) return fail("no secret is stored for {}", names.front());
  return write_store(places, secrets);
}

}  // namespace execgate
