#include "launcher/state/policy_writer.hpp"

#include "launcher/base/io.hpp"
#include "launcher/state/policy_sources.hpp"

namespace execgate {

Result<> change_policy_file(const std::string& path, const PolicyChange& change) {
  const std::string folder(folder_of(path));
  TRY(make_folders(folder));
  const Fd lock = TRY(lock_folder(folder));

  struct stat status{};
  const bool exists = lstat(path.c_str(), &status) == 0;
  const std::string target = exists ? TRY(real_path(path)) : path;
  const std::optional<std::string> before =
      exists ? std::optional(TRY(read_regular_file(target))) : std::nullopt;
  const std::string after = TRY(change(before));
  if (after == before) return {};
  TRY(parse_policy(path, after, Layer::machine));
  if (!exists) return replace_file(target, after, 0644);

  TRY(checked(access(target.c_str(), W_OK), printable(target)));
  TRY(checked(stat(target.c_str(), &status), printable(target)));
  return replace_file(target, after, status.st_mode & ALLPERMS);
}

}  // namespace execgate
