#include "launcher/state/login_store.hpp"

#include <unistd.h>

#include "launcher/base/location.hpp"

namespace execgate {
namespace {

// The first line; the others are access=TOKEN and refresh=TOKEN.
constexpr std::string_view login_format = "execgate-login 1";

std::string folder_of_logins(const Places& places) {
  return places.state + "/logins";
}

}  // namespace

LoginStore::LoginStore(const Places& places, std::string_view agent, const std::string& state_folder)
    : folder_(path_in(folder_of_logins(places), agent)) {
  if (!state_folder.empty()) folder_ += fmt::format(".{:016x}", std::hash<std::string>{}(state_folder));
}

std::vector<LoginStore> LoginStore::all(const Places& places) {
  std::vector<LoginStore> stores;
  for (const std::string& name : list_folder(folder_of_logins(places)).value_or(Words{}))
    stores.push_back(LoginStore(path_in(folder_of_logins(places), name)));
  return stores;
}

std::string_view LoginStore::agent() const {
  return base_name(folder_).substr(0, base_name(folder_).find('.'));
}

Words LoginStore::names() const {
  Words names = list_folder(folder_).value_or(Words{});
  std::erase_if(names, [](const std::string& name) { return !is_login_name(name); });
  return names;
}

Result<std::string> LoginStore::file_of(const std::string& name) const {
  if (!is_login_name(name)) return fail("that is no login's name");
  return path_in(folder_, name);
}

Result<LoginTokens> LoginStore::read(const std::string& name) const {
  constexpr size_t max_size = 1 << 20;
  const std::string path = TRY(file_of(name));
  const auto text = read_file(path, max_size);
  if (!text) return text.error().code == ENOENT ? Result<LoginTokens>(LoginTokens{}) : Failure(text.error());
  const auto lines = split(*text, '\n');
  if (lines.empty() || without_padding(lines[0]) != login_format)
    return fail("{} is damaged, or from a later release", printable(path));
  const Environment fields(Words(lines.begin() + 1, lines.end()));
  const auto token = [&](std::string_view key) {
    return clean_secret(fields.get(key).value_or("")).value_or("");
  };
  return LoginTokens{token("access"), token("refresh")};
}

Result<> LoginStore::write(const std::string& name, const LoginTokens& tokens) const {
  const std::string path = TRY(file_of(name));
  if (tokens.access.empty() && tokens.refresh.empty())
    return ::unlink(path.c_str()) == 0 || errno == ENOENT ? Result<>() : system_failure(printable(path));
  TRY(make_folders(folder_));
  return replace_file(
      path, fmt::format("{}\naccess={}\nrefresh={}\n", login_format, tokens.access, tokens.refresh));
}

Result<Fd> LoginStore::lock() const {
  TRY(make_folders(folder_));
  return lock_folder(folder_);
}

}  // namespace execgate
