#include "launcher/snapshots/scan.hpp"

#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "engine/changes/self_running.hpp"
#include "launcher/base/location.hpp"
#include "launcher/snapshots/file_access.hpp"
#include "launcher/snapshots/rebuildable.hpp"

namespace execgate {
namespace {

using EntryKind = TreeEntry::Kind;

constexpr int max_scan_threads = 8;
constexpr int max_scan_depth = 200;  // each level holds a descriptor

// Any other failure is the file's, and leaves out only that file.
bool is_shortage(int code) {
  return code == EMFILE || code == ENFILE || code == ENOMEM;
}

// A folder whose tree is written once those of its subfolders are.
struct PendingFolder {
  std::shared_ptr<PendingFolder> parent{};
  TreeEntry* entry = nullptr;  // in the parent's `entries`
  std::string path{};          // relative to its root
  Content previous{};
  std::optional<TreeEntry> reference{};
  bool is_git_folder = false;   // it lies in ScanRequest::git_folder
  bool has_same_names = false;  // as in `previous`
  bool holds_all = false;
  int depth = 0;

  Fd fd{};
  std::optional<OpenedUp> opened_up{};
  Tree previous_entries{};
  Tree entries{};
  std::atomic<size_t> unfinished = 1;
};
using FolderPtr = std::shared_ptr<PendingFolder>;

class Scan {
 public:
  Scan(Objects& objects, const ScanRequest& request, Progress& progress)
      : objects_(objects),
        request_(request),
        progress_(progress),
        rebuildable_(request.workspace, request.git_folder) {}

  Result<Content> run() {
    Tree top{{.name = std::string(left_out_entry)}, {.name = std::string(workspace_entry)}};
    if (!request_.git_folder.empty()) top.push_back({.name = request_.git_folder});
    TRY(add_root(top[1], request_.workspace));
    if (top.size() > 2 && !add_root(top[2], request_.git_folder)) top.pop_back();
    work_in_threads();
    if (failure_) return Failure(*failure_);
    if (!top[1].is_held()) return fail("cannot read {}", shell_quoted(request_.workspace));
    std::ranges::sort(left_out_, {}, &TreeEntry::name);
    top[0].content = TRY(write_tree(objects_, left_out_));
    return write_tree(objects_, top);
  }

 private:
  // A tree that is damaged costs only the time to read its files again.
  Tree earlier_tree(const Content& content) const { return read_tree(objects_, content).value_or(Tree()); }

  void describe(TreeEntry& entry, const struct stat& status) const {
    entry.mode = S_ISLNK(status.st_mode) ? S_IFLNK : status.st_mode;
    entry.user = status.st_uid;
    entry.group = status.st_gid;
    entry.stamp = TreeEntry::Stamp::of(status);
    if (S_ISDIR(status.st_mode) && (status.st_dev != trusted_device_ || is_too_recent(status.st_ctim)))
      entry.stamp.changed = 0;
  }

  static FolderPtr pending(TreeEntry& entry, const TreeEntry* previous, const TreeEntry* reference) {
    auto folder = std::make_shared<PendingFolder>();
    entry.kind = EntryKind::folder;
    folder->entry = &entry;
    if (previous != nullptr && previous->is_folder()) {
      folder->previous = previous->content;
      folder->has_same_names = entry.stamp.changed != 0 && entry.stamp == previous->stamp;
    }
    if (reference != nullptr) folder->reference = *reference;
    return folder;
  }

  Result<> add_root(TreeEntry& entry, const std::string& path) {
    const Fd place = open_name_by_name(path);
    if (!place) return system_failure(printable(path));
    const struct stat status = TRY(status_of(place.get()));
    if (has_true_folder_times(place.get()) && !trusted_device_) trusted_device_ = status.st_dev;
    describe(entry, status);
    if (!S_ISDIR(entry.mode)) return system_failure(printable(path), ENOTDIR);
    const FolderPtr root = pending(entry, entry_named(earlier_tree(request_.previous), entry.name),
                                   entry_named(earlier_tree(request_.reference), entry.name));
    root->is_git_folder = entry.name != workspace_entry;
    root->fd = open_to_read(AT_FDCWD, fd_link(place.get()) + "/", entry, root->opened_up);
    queue_.push_back(root);
    return {};
  }

  void work_in_threads() {
    cpu_set_t cpus;
    const int count = ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    std::vector<std::jthread> helpers;
    try {
      while (std::ssize(helpers) + 1 < std::min(count, max_scan_threads))
        helpers.emplace_back([this] { work(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads do
    }
    work();
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (true) {
      has_work_.wait(lock, [&] { return !queue_.empty() || busy_ == 0 || failure_; });
      if (queue_.empty() || failure_) return has_work_.notify_all();
      // The newest first, which keeps few folders open.
      FolderPtr folder = std::move(queue_.back());
      queue_.pop_back();
      ++busy_;
      lock.unlock();
      Result<> done = visit(folder);
      for (; done && folder && --folder->unfinished == 0; folder = folder->parent) done = finish(*folder);
      folder.reset();
      lock.lock();
      --busy_;
      if (!done && !failure_) failure_ = done.error();
    }
  }

  Fd open_to_read(int folder, const std::string& name, const TreeEntry& entry,
                  std::optional<OpenedUp>& opened_up) {
    const bool is_folder = S_ISDIR(entry.mode);
    const int flags = O_NOFOLLOW | O_CLOEXEC | (is_folder ? O_DIRECTORY : 0);
    const mode_t needed = is_folder ? 0500 : 0400;
    if ((entry.mode & needed) != needed && request_.may_change_modes && ::geteuid() != 0) {
      Fd path(::openat(folder, name.c_str(), flags | O_PATH));
      if (const auto status = status_of(path.get()); status && status->st_mode == entry.mode)
        opened_up.emplace(std::move(path), *status);
    }
    return Fd(::openat(folder, name.c_str(), flags | O_RDONLY | O_NONBLOCK | O_NOCTTY));
  }

  // An entry whose mode is 0 has gone since it was listed.
  static Result<> note_failure(TreeEntry& entry, int code) {
    if (is_shortage(code)) return system_failure(printable(entry.name), code);
    entry.kind = EntryKind::unreadable;
    entry.content.clear();
    if (code == ENOENT) entry.mode = 0;
    return {};
  }

  static std::string path_of_entry(const PendingFolder& folder, const std::string& name) {
    return folder.path.empty() ? name : folder.path + "/" + name;
  }

  bool is_hidden(const PendingFolder& folder, const std::string& name) const {
    if (request_.hidden.empty()) return false;
    const std::string path =
        path_in(folder.is_git_folder ? request_.git_folder : request_.workspace, path_of_entry(folder, name));
    return std::ranges::any_of(request_.hidden, [&](const ProtectedPath& each) { return each.covers(path); });
  }

  bool is_rebuildable(const PendingFolder& folder, const Words& names) {
    if (!folder.parent || folder.is_git_folder || folder.holds_all) return false;
    if (folder.reference && folder.reference->is_folder()) return false;
    if (folder.reference && folder.reference->kind == EntryKind::rebuildable) return true;
    return rebuildable_.includes(folder.path, folder.fd.get(), folder.parent->fd.get(), names);
  }

  Result<Words> names_in(const PendingFolder& folder) const {
    // A tree that could not be read is empty too.
    if (!folder.has_same_names || folder.previous_entries.empty() || folder.is_git_folder ||
        request_.is_for_undo)
      return sorted_names(folder.fd.get());
    Words names(folder.previous_entries.size());
    std::ranges::transform(folder.previous_entries, names.begin(), &TreeEntry::name);
    return names;
  }

  Result<> visit(const FolderPtr& folder) {
    if (folder->depth > max_scan_depth) return note_failure(*folder->entry, ELOOP);
    if (folder->parent)
      folder->fd =
          open_to_read(folder->parent->fd.get(), folder->entry->name, *folder->entry, folder->opened_up);
    if (!folder->fd) return note_failure(*folder->entry, folder->parent ? errno : EACCES);
    const Tree& previous = folder->previous_entries = earlier_tree(folder->previous);
    auto names = names_in(*folder);
    if (!names) return note_failure(*folder->entry, names.error().code);
    if (is_rebuildable(*folder, *names)) {
      folder->entry->kind = EntryKind::rebuildable;
      return {};
    }
    const Content wanted =
        folder->reference && folder->reference->is_folder() ? folder->reference->content : "";
    const Tree other = wanted == folder->previous ? Tree() : earlier_tree(wanted);
    const Tree& reference = wanted == folder->previous ? previous : other;
    std::vector<FolderPtr> subfolders;
    folder->entries.reserve(names->size());
    for (std::string& name : *names) {
      if (progress_.is_cancelled) return fail("interrupted");
      TreeEntry& entry = folder->entries.emplace_back(TreeEntry{std::move(name)});
      TRY(add(folder, entry, entry_named(previous, entry.name), entry_named(reference, entry.name),
              subfolders));
    }
    progress_.files += names->size();
    if (subfolders.empty()) return {};
    folder->unfinished += subfolders.size();
    const std::scoped_lock lock(mutex_);
    std::ranges::move(subfolders, std::back_inserter(queue_));
    has_work_.notify_all();
    return {};
  }

  Result<> add(const FolderPtr& folder, TreeEntry& entry, const TreeEntry* previous,
               const TreeEntry* reference, std::vector<FolderPtr>& subfolders) {
    entry.mode = S_IFREG;
    const auto was_hidden = [](const TreeEntry* old) {
      return old != nullptr && old->kind == EntryKind::hidden;
    };
    if (is_hidden(*folder, entry.name) ||
        (request_.inherits_hidden && (was_hidden(previous) || was_hidden(reference)))) {
      entry.kind = EntryKind::hidden;
      return {};
    }
    struct stat status{};
    if (::fstatat(folder->fd.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
      return note_failure(entry, errno);
    if (folder->is_git_folder) {
      const std::string path = path_of_entry(*folder, entry.name);
      if (S_ISDIR(status.st_mode) ? !may_hold_git_settings(path) : self_running_kind(".git/" + path).empty())
        return note_failure(entry, ENOENT);
    }
    describe(entry, status);
    const bool is_replaced = request_.is_for_undo && reference != nullptr && reference->is_held();
    if (S_ISDIR(status.st_mode)) {
      PendingFolder& inner = *subfolders.emplace_back(pending(entry, previous, reference));
      inner.parent = folder;
      inner.path = path_of_entry(*folder, entry.name);
      inner.is_git_folder = folder->is_git_folder;
      inner.holds_all = folder->holds_all || (is_replaced && !reference->is_folder());
      inner.depth = folder->depth + 1;
    } else if (S_ISLNK(status.st_mode)) {
      auto target = read_link(entry.name, folder->fd.get());
      if (!target) return note_failure(entry, target.error().code);
      entry.kind = EntryKind::link;
      entry.content = std::move(*target);
    } else if (!S_ISREG(status.st_mode)) {
      entry.kind = EntryKind::special;
    } else if (is_too_large(*folder, entry) && !folder->holds_all && !is_replaced) {
      entry.kind = EntryKind::too_large;
    } else if (is_unchanged(entry, previous, reference)) {
      entry.content = previous->content;
    } else {
      return store_file(*folder, entry);
    }
    return {};
  }

  // A repository that lacks one of its packs is broken, so git's own files have no limit.
  static bool is_too_large(const PendingFolder& folder, const TreeEntry& entry) {
    if (entry.stamp.size <= max_snapshot_file_size) return false;
    const auto part = part_in_git_folder(folder.path);
    return !part || part->starts_with("lfs/") || part->starts_with("annex/");
  }

  bool is_unchanged(const TreeEntry& entry, const TreeEntry* previous, const TreeEntry* reference) const {
    if (previous == nullptr || previous->kind != EntryKind::file || previous->stamp != entry.stamp)
      return false;
    // A write through a mapping may leave the stamp as it was.
    if (request_.is_for_undo && (reference == nullptr || reference->content != previous->content))
      return false;
    return objects_.is_committed(previous->content);
  }

  Result<> store_file(const PendingFolder& folder, TreeEntry& entry) {
    std::optional<OpenedUp> opened_up;
    const Fd file = open_to_read(folder.fd.get(), entry.name, entry, opened_up);
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) return note_failure(entry, errno);
    if (!S_ISREG(status.st_mode)) return note_failure(entry, EINVAL);
    const uint64_t size = status.st_size;
    if (size > max_snapshot_file_size && entry.stamp.size <= max_snapshot_file_size)
      return note_failure(entry, EFBIG);
    entry.stamp = TreeEntry::Stamp::of(status);
    if (is_too_recent(status.st_ctim)) entry.stamp.changed = 0;
    std::string chunk(std::min<uint64_t>(size, Objects::chunk_size), '\0');
    for (uint64_t offset = 0; offset < size;) {
      if (progress_.is_cancelled) return fail("interrupted");
      const ssize_t count = ::read(file.get(), chunk.data(), std::min<uint64_t>(chunk.size(), size - offset));
      if (count < 0) return note_failure(entry, errno);
      if (count == 0) break;
      TRY(objects_.put_chunk({chunk.data(), static_cast<size_t>(count)}, {file.get(), offset},
                             entry.content));
      offset += count;
      progress_.bytes += count;
    }
    return {};
  }

  Result<> finish(PendingFolder& folder) {
    folder.opened_up.reset();
    if (!folder.entry->is_folder()) return {};
    std::erase_if(folder.entries, [](const TreeEntry& entry) { return entry.mode == 0; });
    for (const TreeEntry& entry : folder.entries) {
      if (entry.is_held() || entry.kind == EntryKind::special || folder.is_git_folder) continue;
      const std::scoped_lock lock(mutex_);
      left_out_.push_back({path_of_entry(folder, entry.name), entry.kind});
    }
    const bool is_as_before = !folder.entries.empty() && folder.entries == folder.previous_entries;
    folder.entry->content = is_as_before ? folder.previous : TRY(write_tree(objects_, folder.entries));
    return {};
  }

  Objects& objects_;
  const ScanRequest& request_;
  Progress& progress_;
  RebuildableFolders rebuildable_;
  std::optional<dev_t> trusted_device_;  // where a folder's stamp can be relied on

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::vector<FolderPtr> queue_;
  int busy_ = 0;
  std::optional<Error> failure_;
  Tree left_out_;
};

}  // namespace

Result<Content> scan_workspace(Objects& objects, const ScanRequest& request, Progress& progress) {
  auto top = Scan(objects, request, progress).run();
  if (!top) objects.discard();
  return top;
}

}  // namespace execgate
