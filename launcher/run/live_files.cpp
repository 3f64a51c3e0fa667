#include "launcher/run/live_files.hpp"

#include <sys/statvfs.h>

#include <algorithm>

#include "launcher/kernel/process_status.hpp"
#include "launcher/setup/closed_files.hpp"
#include "launcher/setup/git_access.hpp"
#include "launcher/setup/mount_changes.hpp"

namespace execgate {
namespace {

std::vector<Entry> only_in(const std::vector<Entry>& entries, const std::vector<Entry>& others) {
  std::set<std::string_view> known;
  for (const Entry& other : others) known.insert(other.text);
  std::vector<Entry> found;
  for (const Entry& entry : entries) {
    if (entry.layer != Layer::profile && known.insert(entry.text).second) found.push_back(entry);
  }
  return found;
}

// Which file, and whether its mount is read-only.
std::optional<std::pair<FileId, bool>> file_and_access(const Result<Fd>& file) {
  struct stat status{};
  struct statvfs system{};
  if (!file || ::fstat(file->get(), &status) != 0 || ::fstatvfs(file->get(), &system) != 0)
    return std::nullopt;
  return std::pair(FileId::of(status), (system.f_flag & ST_RDONLY) != 0);
}

// A new mount does not move a process whose current folder lies below it.
Result<> check_current_folders(const View& view, const std::string& closed) {
  for (const pid_t process : all_processes()) {
    const std::string link = fmt::format("/proc/{}/cwd", process);
    const std::string folder = view.holds(process) ? read_link(link).value_or("") : "";
    if (folder.empty() || !(is_within(folder, closed) || is_within(closed, folder))) continue;
    const std::string rest = closed.substr(folder == "/" ? 0 : std::min(folder.size(), closed.size()));
    const auto reached = file_and_access(open_file(link + rest, O_PATH));
    if (reached && reached != file_and_access(view.open(folder + rest, O_PATH)))
      return fail("process {} still reaches it from its current folder", process);
  }
  return {};
}

}  // namespace

Words LiveFiles::follow(const Policy& before, const Policy& after) {
  Words left;
  const auto each = [&](std::string_view verb, const std::vector<Entry>& entries, const auto& change) {
    for (const Entry& entry : entries) {
      const Result<> done =
          namespaces_ != nullptr ? change(entry) : fail("the shared view's files are fixed");
      if (!done)
        left.push_back(fmt::format("needs a restart to {} {}: {}", verb, shell_quoted(entry.text),
                                   done.error().message));
    }
  };
  if (!sandbox_.confines_files) return left;
  sandbox_.plan.if_enforced = nullptr;  // or what it needs would stand in the way of these changes
  each("hide", only_in(after.hide, before.hide), [&](const Entry& entry) { return hide(entry); });
  each("close", only_in(before.write, after.write),
       [&](const Entry& entry) { return revoke(entry, Access::write); });
  each("close", only_in(before.read, after.read),
       [&](const Entry& entry) { return revoke(entry, Access::read); });
  each("show", only_in(before.hide, after.hide), [&](const Entry& entry) { return reveal(entry); });
  each("read", only_in(after.read, before.read),
       [&](const Entry& entry) { return grant(entry, Access::read); });
  each("write", only_in(after.write, before.write),
       [&](const Entry& entry) { return grant(entry, Access::write); });
  if (namespaces_ != nullptr) {
    each("see", only_in(after.allow_sockets, before.allow_sockets),
         [&](const Entry&) { return show_sockets(after); });
    each("close", only_in(before.allow_sockets, after.allow_sockets),
         [&](const Entry&) { return show_sockets(after); });
  }
  if (has_ssh_agent(after, request_.environment) && !has_ssh_agent(before, request_.environment) &&
      !has_ssh_agent(request_.loaded.policy, request_.environment))
    left.emplace_back("needs a restart for ssh's settings and known hosts, and to sign commits");
  if (after.file_write.decision != before.file_write.decision)
    left.emplace_back("needs a restart for fileWrite");
  sandbox_.plan.if_enforced = after.if_enforced;
  if (brokering_ == Brokering::none && sandbox_.plan.under_report()) {
    left.emplace_back("needs a restart to report on writes");
    sandbox_.plan.if_enforced = nullptr;
  }
  if (before.if_enforced || after.if_enforced)
    sandbox_.files.if_enforced = sandbox_.plan.rules_inside().if_enforced;
  return left;
}

void LiveFiles::follow_worktrees(const Words& argv) {
  if (namespaces_ == nullptr || argv.empty() || base_name(argv[0]) != "git" ||
      std::ranges::count(argv, "worktree") == 0)
    return;
  FilePlan plan = sandbox_.plan;
  if (!show_other_worktrees(plan)) return;
  if (const auto shown = switch_to(std::move(plan)); !shown)
    report("warning: git cannot see a new worktree, and may prune it: " + shown.error().message);
}

Result<> LiveFiles::grant(const Entry& entry, Access access) {
  FilePlan plan = sandbox_.plan;
  const Location location = locate(entry.text);
  const std::string& path = location.real;
  const auto is_around = [&](const std::string& folder) { return is_within(path, folder); };
  if (!location.exists) return fail("it does not exist yet");
  if (plan.is_forgeable(location)) return fail("it is reached by a link that the sandbox can change");
  if (std::ranges::any_of(plan.unreachable, is_around)) return {};
  if (is_within(request_.places.sandbox, path)) return fail("it holds the sandbox's own folders");
  if (access == Access::read && std::ranges::count(plan.temporary_folders, path) > 0)
    return fail("the sandbox has a folder of its own there");
  // Landlock's grants cannot grow, but they cover what is mounted below a folder of the sandbox's own.
  if (access == Access::write && brokering_ == Brokering::none && !plan.rules.in_write_area(path) &&
      std::ranges::none_of(sandbox_.files.private_folders, is_around)) {
    return fail(
        "a running sandbox can be given more to write only in the home folder and the temporary ones");
  }
  plan.add(location, {"", access, entry.text, entry.layer});
  close_fifos(plan);
  if (plan.rules_inside().brokering() > brokering_) return fail("it holds a hidden file");
  return switch_to(std::move(plan));
}

Result<> LiveFiles::revoke(const Entry& entry, Access access) {
  FilePlan plan = sandbox_.plan;
  std::erase_if(plan.rules.grants, [&](const PathGrant& grant) {
    return grant.layer && grant.access == access && grant.rule == entry.text;
  });
  TRY(switch_to(std::move(plan)));
  return check_current_folders(namespaces_->view(), locate(entry.text).real);
}

Result<> LiveFiles::hide(const Entry& entry) {
  FilePlan plan = sandbox_.plan;
  plan.hide(entry);
  const ProtectedPath hidden = plan.rules.protected_paths.back();
  const auto shows_it = [&](const Overlay& store) {
    return hidden.reaches_into(store.lower) || hidden.covers(store.lower);
  };
  TRY(plan.rules_inside().brokering() <= brokering_ ? switch_to(std::move(plan)) : cover(hidden));
  if (brokering_ != Brokering::changes_and_reads)
    TRY(check_current_folders(namespaces_->view(), hidden.path));
  if (std::ranges::any_of(sandbox_.plan.overlays, shows_it))
    return fail("the sandbox has your package store there");
  return {};
}

// With no broker, a mount must do.
Result<> LiveFiles::cover(const ProtectedPath& hidden) {
  struct stat status{};
  if (!hidden.pattern.empty()) return fail("it is a pattern");
  if (::stat(hidden.path.c_str(), &status) != 0) return fail("it does not exist yet");
  FilePlan plan = sandbox_.plan;
  if (is_within(plan.rules.workspace[0], hidden.path)) return fail("it holds the workspace");
  plan.unreachable.push_back(hidden.path);
  std::erase_if(plan.rules.grants,
                [&](const PathGrant& grant) { return is_within(grant.path, hidden.path); });
  TRY(switch_to(std::move(plan)));
  return S_ISDIR(status.st_mode) ? Result<>()
                                 : fail("it is closed now, but only until your editor replaces the file");
}

Result<> LiveFiles::reveal(const Entry& entry) {
  FilePlan plan = sandbox_.plan;
  const auto is_its = [&](const ProtectedPath& protection) {
    return protection.layer && protection.rule == entry.text;
  };
  if (std::erase_if(plan.rules.protected_paths, is_its) == 0) return fail("it was closed in this run");
  return switch_to(std::move(plan));
}

Result<> LiveFiles::show_sockets(const Policy& policy) {
  FilePlan plan = sandbox_.plan;
  plan.sockets.clear();
  plan.rules.sockets.clear();
  for (const Entry& entry : policy.allow_sockets) plan.show_socket(entry);
  for (const std::string& path : TRY(request_.find_refused_sockets(policy, plan.rules))) {
    if (std::ranges::count(plan.unreachable, path) == 0) plan.unreachable.push_back(path);
  }
  return switch_to(std::move(plan));
}

Result<> LiveFiles::switch_to(FilePlan plan) {
  std::vector<Mount> visible = sandbox_.mounts;
  const std::vector<Mount> steps = TRY(plan_mount_changes(plan, request_, visible));
  if (!steps.empty()) TRY(namespaces_->mount_more(steps));
  sandbox_.files = plan.rules_inside();
  sandbox_.plan = std::move(plan);
  sandbox_.mounts = std::move(visible);
  return {};
}

}  // namespace execgate
