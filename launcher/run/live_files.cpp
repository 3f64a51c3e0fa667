#include "launcher/run/live_files.hpp"

#include <algorithm>

#include "launcher/setup/closed_files.hpp"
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

Result<> LiveFiles::grant(const Entry& entry, Access access) {
  FilePlan plan = sandbox_.plan;
  const Location location = locate(entry.text);
  const std::string& path = location.real;
  const auto is_around = [&](const std::string& folder) { return is_within(path, folder); };
  if (!location.exists) return fail("it does not exist yet");
  if (plan.is_forgeable(location)) return fail("it is reached by a link that the sandbox can change");
  if (std::ranges::any_of(plan.unreachable, is_around)) return {};
  if (is_within(request_.places.sandbox, path)) return fail("it holds the sandbox's own folders");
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
  return switch_to(std::move(plan));
}

Result<> LiveFiles::hide(const Entry& entry) {
  FilePlan plan = sandbox_.plan;
  plan.hide(entry);
  if (plan.rules_inside().brokering() <= brokering_) return switch_to(std::move(plan));
  // With no broker, a mount must do.
  const ProtectedPath hidden = plan.rules.protected_paths.back();
  struct stat status{};
  if (!hidden.pattern.empty()) return fail("it is a pattern");
  if (::stat(hidden.path.c_str(), &status) != 0) return fail("it does not exist yet");
  plan = sandbox_.plan;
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
