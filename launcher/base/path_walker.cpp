#include "launcher/base/path_walker.hpp"

#include "engine/base/text.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

Result<PathWalker::LastName> PathWalker::walk(std::string_view path, LastLink last_link) {
  constexpr int max_links = 40;
  Words rest;  // the next name last
  bool trailing_slash = false;
  const auto go_on_with = [&](std::string_view more) -> Result<> {
    trailing_slash |= rest.empty() && more.ends_with('/');
    const auto names = split(more, '/');
    if (names.empty()) rest.emplace_back(".");
    rest.insert(rest.end(), names.rbegin(), names.rend());
    return more.starts_with('/') ? go_to_root() : Result<>();
  };
  TRY(go_on_with(path));
  for (int links = 0;;) {
    std::string name = std::move(rest.back());
    rest.pop_back();
    const auto link = rest.empty() && last_link == LastLink::keep ? std::nullopt : TRY(link_named(name));
    if (link && ++links > max_links) return system_failure(printable(name), ELOOP);
    if (!link && rest.empty()) return LastName{std::move(name), trailing_slash};
    TRY(link ? go_on_with(*link) : enter(name));
  }
}

}  // namespace execgate
