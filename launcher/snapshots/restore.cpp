#include "launcher/snapshots/restore.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "engine/changes/self_running.hpp"
#include "launcher/base/location.hpp"
#include "launcher/snapshots/file_access.hpp"

namespace execgate {
namespace {

bool is_a_folder(const std::optional<TreeEntry>& entry) {
  return entry && entry->is_folder();
}

// The folders from a root down to the one that is being worked in. Each is writable while it is open.
class FolderChain {
 public:
  FolderChain() = default;
  FolderChain(const FolderChain&) = delete;
  ~FolderChain() { leave_for(""); }

  Result<int> enter(const std::string& root, std::string_view path) {
    if (!links_.empty() && links_[0].path != root) leave_for("");
    leave_for(path);
    if (links_.empty()) TRY(push(root, open_name_by_name(root)));
    for (const std::string_view part : split(path.substr(links_.back().path.size()), '/')) {
      const std::string name(part);
      const std::string inner = path_in(links_.back().path, name);
      TRY(push(inner, Fd(::openat(links_.back().fd.get(), name.c_str(),
                                  O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC))));
    }
    return links_.back().fd.get();
  }

  // For the folder that was entered last.
  Result<> set_mode(mode_t mode) {
    links_.back().own_mode.reset();
    const auto changed = checked(::chmod(fd_link(links_.back().fd.get()).c_str(), mode & 07777U), "chmod");
    links_.pop_back();
    return changed;
  }

 private:
  Result<> push(const std::string& path, Fd fd) {
    if (!fd) return system_failure("cannot open its folder");
    const struct stat status = TRY(status_of(fd.get()));
    if (!S_ISDIR(status.st_mode)) return system_failure("cannot open its folder", ENOTDIR);
    const mode_t mode = status.st_mode & 07777U;
    const bool is_opened =
        (mode & S_IRWXU) != S_IRWXU && ::chmod(fd_link(fd.get()).c_str(), mode | S_IRWXU) == 0;
    links_.push_back({path, std::move(fd), is_opened ? std::optional(mode) : std::nullopt});
    return {};
  }

  void leave_for(std::string_view path) {
    for (; !links_.empty() && !is_within(path, links_.back().path); links_.pop_back()) {
      if (const auto mode = links_.back().own_mode) ::chmod(fd_link(links_.back().fd.get()).c_str(), *mode);
    }
  }

  struct Link {
    std::string path;
    Fd fd;
    std::optional<mode_t> own_mode;
  };
  std::vector<Link> links_;
};

class Restorer {
 public:
  Restorer(const Objects& objects, const std::string& workspace, Progress& progress)
      : objects_(objects), workspace_(workspace), progress_(progress) {}

  // What a rename cannot replace.
  static bool must_go_first(const PathChange& step) {
    return step.before && (!step.after || is_a_folder(step.before) != is_a_folder(step.after));
  }

  Result<> remove(const PathChange& step) {
    if (!must_go_first(step)) return {};
    const int folder = TRY(enter(step, folder_of(place_of(step))));
    const char* name = step.before->name.c_str();
    if (!is_a_folder(step.before)) TRY(expect(folder, name, step.before));
    ++progress_.files;
    return checked(::unlinkat(folder, name, is_a_folder(step.before) ? AT_REMOVEDIR : 0), "cannot remove it");
  }

  Result<> create(const PathChange& step) {
    if (!step.after || (is_a_folder(step.before) && is_a_folder(step.after))) return {};
    const TreeEntry& wanted = *step.after;
    const int folder = TRY(enter(step, folder_of(place_of(step))));
    ++progress_.files;
    if (wanted.is_folder()) {
      TRY(checked(::mkdirat(folder, wanted.name.c_str(), 0700), "cannot make it"));
      give_to_owner(folder, wanted.name.c_str(), wanted);
      return {};
    }
    uint64_t random = 0;
    TRY(checked(::getrandom(&random, sizeof random, 0), "getrandom"));
    const std::string draft = fmt::format(".execgate-undo-{:016x}", random);
    const auto replaced = [&]() -> Result<> {
      TRY(wanted.kind == TreeEntry::Kind::link ? write_link(folder, draft, wanted)
                                               : write_file(folder, draft, wanted));
      TRY(expect(folder, wanted.name.c_str(), must_go_first(step) ? std::nullopt : step.before));
      return checked(::renameat(folder, draft.c_str(), folder, wanted.name.c_str()), "cannot replace it");
    }();
    if (!replaced) ::unlinkat(folder, draft.c_str(), 0);
    return replaced;
  }

  Result<> set_folder_mode(const PathChange& step) {
    if (!is_a_folder(step.after)) return {};
    TRY(enter(step, place_of(step)));
    return chain_.set_mode(step.after->mode);
  }

 private:
  std::string place_of(const PathChange& step) const {
    return step.path == workspace_entry ? workspace_ : path_in(workspace_, step.path);
  }

  Result<int> enter(const PathChange& step, std::string_view path) {
    return chain_.enter(step.git_folder_size == 0 ? workspace_ : step.path.substr(0, step.git_folder_size),
                        path);
  }

  // An editor may have saved it since the snapshot. The time of its last change moves with its other names.
  static Result<> expect(int folder, const char* name, const std::optional<TreeEntry>& entry) {
    struct stat status{};
    if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
    TreeEntry::Stamp stamp = TreeEntry::Stamp::of(status);
    if (entry) stamp.changed = entry->stamp.changed;
    if (!entry || stamp != entry->stamp) return fail("something is there that no snapshot holds");
    return {};
  }

  static bool give_to_owner(int folder, const char* name, const TreeEntry& wanted) {
    return ::fchownat(folder, name, wanted.user, wanted.group, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
  }

  static Result<> write_link(int folder, const std::string& draft, const TreeEntry& wanted) {
    TRY(checked(::symlinkat(wanted.content.c_str(), folder, draft.c_str()), "cannot make the link"));
    give_to_owner(folder, draft.c_str(), wanted);
    return {};
  }

  // Where the file system allows it, the draft has no name until it is whole, so a crash leaves none.
  Result<> write_file(int folder, const std::string& draft, const TreeEntry& wanted) {
    Fd file(::openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    const bool is_unnamed = static_cast<bool>(file);
    if (!is_unnamed)
      file.reset(::openat(folder, draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    if (!file) return system_failure("cannot write it");
    TRY(objects_.read(wanted.content, [&](std::string_view chunk) {
      progress_.bytes += chunk.size();
      return write_all(file.get(), chunk);
    }));
    if (is_unnamed) {
      TRY(checked(::linkat(AT_FDCWD, fd_link(file.get()).c_str(), folder, draft.c_str(), AT_SYMLINK_FOLLOW),
                  "cannot write it"));
    }
    // Another's setuid program must not become this user's.
    const mode_t kept_bits = give_to_owner(file.get(), "", wanted) ? 07777 : 01777;
    return checked(::fchmod(file.get(), wanted.mode & kept_bits), "chmod");
  }

  const Objects& objects_;
  const std::string& workspace_;
  Progress& progress_;
  FolderChain chain_;
};

// A lock that git held while the snapshot was taken would stop every later git.
bool is_git_lock(const PathChange& change) {
  return !change.before && change.path.ends_with(".lock") && part_in_git_folder(change.path);
}

// Of another worktree or submodule only the settings are known, so one that came or went is left as it is.
bool is_other_checkout(const PathChange& change) {
  return change.git_folder_size != 0 && is_a_folder(change.before) != is_a_folder(change.after) &&
         self_running_kind(change.path_in_repository()).empty();
}

bool is_wanted(const PathChange& change, const Words& chosen) {
  if (is_chosen(change.path, chosen)) return true;
  const auto below = std::ranges::lower_bound(chosen, change.path + "/");
  return is_a_folder(change.after) && !is_a_folder(change.before) && below != chosen.end() &&
         is_within(*below, change.path);
}

}  // namespace

Result<UndoPlan> plan_undo(const Objects& objects, const Content& now, const Content& target,
                           const Words& chosen) {
  using enum TreeEntry::Kind;
  UndoPlan plan;
  std::string skipped;                       // with all below it
  std::string removed;                       // the same
  std::set<std::string, std::less<>> stays;  // folders that hold what is not removed
  for (PathChange& change : TRY(compare_snapshots(objects, now, target))) {
    if (!is_wanted(change, chosen) || is_git_lock(change)) continue;
    if (!skipped.empty() && is_within(change.path, skipped)) continue;
    if (is_a_folder(change.before) && !is_a_folder(change.after) &&
        (removed.empty() || !is_within(change.path, removed))) {
      removed = change.path;
    }
    // A socket or a FIFO holds nothing, but may be in use. It goes only where it is in the way.
    const bool is_in_the_way = change.after || (!removed.empty() && is_within(change.path, removed));
    const bool is_now_known =
        !change.before || change.before->is_held() || (change.before->kind == special && is_in_the_way);
    if (is_now_known && (!change.after || change.after->is_held()) && !is_other_checkout(change)) {
      plan.steps.push_back(std::move(change));
      continue;
    }
    skipped = change.path;
    for (auto folder = folder_of(skipped); stays.emplace(folder).second;) folder = folder_of(folder);
    const TreeEntry* left_out = change.left_out();
    if (left_out == nullptr || left_out->kind == special || (left_out->kind == hidden && change.after))
      continue;
    (change.after ? plan.lost : plan.kept).push_back(std::move(change));
  }
  std::erase_if(plan.steps, [&](const PathChange& step) { return !step.after && stays.contains(step.path); });
  return plan;
}

Words carry_out(const PathChanges& steps, const Objects& objects, const std::string& workspace,
                Progress& progress) {
  Restorer restorer(objects, workspace, progress);
  Words failures;
  const auto pass = [&](auto&& in_order, Result<> (Restorer::*act)(const PathChange&)) {
    for (const PathChange& step : in_order) {
      if (const auto done = (restorer.*act)(step); !done)
        failures.push_back(fmt::format("{}: {}", shell_quoted(step.path), done.error().message));
    }
  };
  // Removals come first, as they make room.
  pass(std::views::reverse(steps), &Restorer::remove);
  pass(steps, &Restorer::create);
  pass(std::views::reverse(steps), &Restorer::set_folder_mode);
  return failures;
}

}  // namespace execgate
