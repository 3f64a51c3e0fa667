#include "launcher/state/saved_approvals.hpp"

#include "engine/base/json_document.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/stored_list.hpp"

namespace execgate {
namespace {

// An item is the id, after "FOLDER//" if it has one. No real path holds two slashes in a row.
// Its conditions follow on a line of their own.
std::string stored_item(const Approval& approval) {
  return (approval.folder ? *approval.folder + "//" : "") + approval.id +
         (approval.conditions.empty() ? "" : "\n" + approval.conditions);
}

Approval approval_in(const std::string& item) {
  const size_t slashes = item.starts_with("execgate:") ? std::string::npos : item.find("//execgate:");
  const size_t start = slashes == std::string::npos ? 0 : slashes + 2;
  const size_t end = std::min(item.find('\n', start), item.size());
  return {item.substr(start, end - start), start == 0 ? std::nullopt : std::optional(item.substr(0, slashes)),
          item.substr(std::min(end + 1, item.size()))};
}

}  // namespace

SavedApprovals::SavedApprovals(const Places& places, const std::string& workspace)
    : path_(fmt::format("{}/approvals/{}.json", places.state, name_for_path(workspace))),
      workspace_(workspace) {}

Result<std::vector<Approval>> SavedApprovals::list() const {
  std::vector<Approval> approvals;
  for (const std::string& item : TRY(read_stored_list(path_))) approvals.push_back(approval_in(item));
  return approvals;
}

Result<> SavedApprovals::add(const Approval& approval) const {
  const std::string folder(folder_of(path_));
  TRY(make_folders(folder));
  const Fd lock = TRY(lock_folder(folder));
  Words items = TRY(read_stored_list(path_));
  if (std::ranges::count(items, stored_item(approval)) > 0) return {};
  items.push_back(stored_item(approval));
  const std::string text = stored_list_text(workspace_, items);
  if (text.size() > JsonDocument::max_bytes) {
    return fail("this workspace's saved approvals would pass 16 MiB; remove some with `execgate policy rm`");
  }
  return replace_file(path_, text);
}

Result<bool> SavedApprovals::remove(const std::string& id) const {
  if (std::ranges::count(TRY(list()), id, &Approval::id) == 0) return false;
  const Fd lock = TRY(lock_folder(std::string(folder_of(path_))));
  Words items = TRY(read_stored_list(path_));
  std::erase_if(items, [&](const std::string& item) { return approval_in(item).id == id; });
  TRY(replace_file(path_, stored_list_text(workspace_, items)));
  return true;
}

}  // namespace execgate
