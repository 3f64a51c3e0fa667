#include "launcher/state/saved_approvals.hpp"

#include "engine/base/json_document.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/stored_list.hpp"

namespace execgate {

SavedApprovals::SavedApprovals(const Places& places, const std::string& workspace)
    : path_(fmt::format("{}/approvals/{}.json", places.state, name_for_path(workspace))),
      workspace_(workspace) {}

Result<Words> SavedApprovals::list() const {
  return read_stored_list(path_);
}

Result<> SavedApprovals::add(const std::string& id) const {
  const std::string folder(folder_of(path_));
  TRY(make_folders(folder));
  const Fd lock = TRY(lock_folder(folder));
  Words ids = TRY(list());
  if (std::ranges::count(ids, id) > 0) return {};
  ids.push_back(id);
  const std::string text = stored_list_text(workspace_, ids);
  if (text.size() > JsonDocument::most_bytes) {
    return fail("this workspace's saved approvals would pass 16 MiB; remove some with `execgate policy rm`");
  }
  return replace_file(path_, text);
}

Result<bool> SavedApprovals::remove(const std::string& id) const {
  if (std::ranges::count(TRY(list()), id) == 0) return false;
  const Fd lock = TRY(lock_folder(std::string(folder_of(path_))));
  Words ids = TRY(list());
  std::erase(ids, id);
  TRY(replace_file(path_, stored_list_text(workspace_, ids)));
  return true;
}

}  // namespace execgate
