#include "launcher/setup/mount_changes.hpp"

#include <algorithm>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

using Kind = Mount::Kind;

bool lies_below(const Mount& mount, const std::string& path) {
  return mount.target != path && is_within(mount.target, path);
}

bool is_real_mount(const Mount& mount) {
  return mount.kind != Kind::pin && mount.kind != Kind::folder && mount.kind != Kind::link;
}

bool is_unreachable(const std::string& path, const FilePlan& plan) {
  return std::ranges::any_of(plan.unreachable, [&](const auto& closed) { return is_within(path, closed); });
}

bool shows_too_much(const Mount& mount, const FilePlan& plan) {
  const std::string& path = mount.target;
  if (!mount.shows_host() || plan.links.contains(path) || is_within(path, "/dev")) return false;
  return is_unreachable(path, plan) ||
         (!plan.rules.may_read(path) && std::ranges::count(plan.sockets, path) == 0) ||
         (mount.writable && plan.rules.judge_write(path).decision == Decision::deny);
}

bool shows_too_little(const Mount& mount, const FilePlan& plan) {
  return (mount.kind == Kind::tmpfs || mount.kind == Kind::closed_file) && !mount.writable &&
         plan.rules.may_read(mount.target) && !is_unreachable(mount.target, plan);
}

Mount cover_for(const std::string& path, const FilePlan& plan) {
  if (plan.rules.may_read(path)) return {Kind::bind, path, path};
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) ? Mount{Kind::closed_file, path}
                                                                        : Mount{Kind::tmpfs, path, "755"};
}

std::vector<Mount> wanted_mounts(const FilePlan& plan, const SetupRequest& request,
                                 const std::vector<Mount>& visible) {
  std::vector<Mount> wanted = plan_mounts(plan, request);
  for (const Mount& old : visible) {
    const auto replaces = [&](const Mount& mount) {
      return is_real_mount(mount) && mount.target == old.target;
    };
    if ((shows_too_much(old, plan) || shows_too_little(old, plan)) && std::ranges::none_of(wanted, replaces))
      wanted.push_back(cover_for(old.target, plan));
  }
  std::erase_if(wanted,
                [&](const Mount& mount) { return mount.kind == Kind::file || mount.kind == Kind::folder; });
  std::ranges::sort(wanted, {},
                    [](const Mount& mount) { return std::pair(mount.target, is_real_mount(mount)); });
  return wanted;
}

bool is_there(const Mount& mount, const std::vector<Mount>& visible) {
  return std::ranges::any_of(visible, [&](const Mount& old) {
    return old.target == mount.target &&
           (mount.kind == Kind::pin ||
            (old.kind == mount.kind && old.source == mount.source && old.writable == mount.writable));
  });
}

}  // namespace

Result<std::vector<Mount>> plan_mount_changes(const FilePlan& plan, const SetupRequest& request,
                                              std::vector<Mount>& visible) {
  const std::vector<Mount> wanted = wanted_mounts(plan, request, visible);
  std::vector<Mount> steps;
  std::vector<Mount> pins;
  for (Mount mount : wanted) {
    const auto is_covered = [&](const Mount& step) {
      return step.kind == Kind::tmpfs && lies_below(mount, step.target) && mount.kind == Kind::tmpfs;
    };
    if (is_there(mount, visible) || std::ranges::any_of(steps, is_covered)) continue;
    // It would lie open from the one mount to the next.
    const auto is_hole = [&](const Mount& inner) {
      return is_real_mount(inner) && lies_below(inner, mount.target) &&
             (!inner.shows_host() || (mount.writable && !inner.writable));
    };
    if (mount.shows_host() && std::ranges::any_of(wanted, is_hole))
      return fail("it holds something that stays closed, or that is the sandbox's own");

    std::erase_if(visible, [&](const Mount& old) {
      if (old.target == mount.target) return true;
      return mount.kind != Kind::pin && lies_below(old, mount.target) &&
             (!is_real_mount(old) || shows_too_much(old, plan));
    });
    for (const Mount& old : visible) {
      const auto is_around = [&](const Mount& outer) {
        return outer.kind != Kind::folder && lies_below(outer, mount.target) && lies_below(old, outer.target);
      };
      const bool is_mounted = is_real_mount(old) || old.kind == Kind::pin;
      if (is_mounted && lies_below(old, mount.target) && std::ranges::none_of(visible, is_around))
        mount.keeps.push_back(old.target);
    }
    visible.push_back(mount);
    (mount.kind == Kind::pin ? pins : steps).push_back(std::move(mount));
  }
  // A pin covers its folder with a copy, and a process whose current folder is there sees only earlier
  // mounts.
  steps.insert(steps.end(), pins.begin(), pins.end());
  return steps;
}

}  // namespace execgate
