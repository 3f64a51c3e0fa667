#include "launcher/setup/mount_plan.hpp"

#include <algorithm>
#include <map>

#include "engine/data/usual_places.hpp"
#include "launcher/setup/box_plan.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

class MountTree {
 public:
  using enum Mount::Kind;

  explicit MountTree(const FilePlan& plan) : plan_(plan), rules_(plan.rules) {}

  void add_own_folders() {
    put(plan_.box != nullptr ? Mount{bind, "/", plan_.box->root, true} : Mount{tmpfs, "/", "755"});
    put({tmpfs, "/dev", "755"});
    for (const std::string& path : plan_.temporary_folders) {
      const bool is_for_all = path.ends_with("/tmp") || path == "/dev/shm";
      put({tmpfs, path, is_for_all ? "1777" : path == "/run" ? "755" : "700", true});
    }
    if (plan_.replaces_home) put({bind, plan_.home, plan_.private_home, true});
    for (const std::string& path : plan_.read_only_in_home)
      put({bind, path_in(plan_.home, path), path_in(plan_.private_home, path)});
    for (const auto& [target, lower, upper, work] : plan_.overlays) {
      put({overlay, target, join(Words{lower, upper, work}, {"\0", 1}), true});
    }
    // Root owns the kernel's settings and the modes of their files, which are the host's. In a box, Landlock
    // grants the root folder, and so cannot guard other processes' memory.
    put({proc, "/proc", "", ::geteuid() != 0 && plan_.box == nullptr});
    put({devpts, "/dev/pts", "", true});
    put({mqueue, "/dev/mqueue", "", true});
    for (const auto& [name, text] : {std::pair("ptmx", "pts/ptmx"),
                                     {"fd", "/proc/self/fd"},
                                     {"stdin", "/proc/self/fd/0"},
                                     {"stdout", "/proc/self/fd/1"},
                                     {"stderr", "/proc/self/fd/2"}}) {
      put({link, path_in("/dev", name), text});
    }
  }

  void add_grants() {
    std::set<std::string> paths(rules_.workspace.begin(), rules_.workspace.end());
    for (const PathGrant& grant : rules_.grants) paths.insert(grant.path);
    for (const std::string& path : paths) {
      const Mount& around = enclosing(path);
      if (around.kind == proc || around.kind == devpts || around.kind == link ||
          rules_.hiding(path) != nullptr)
        continue;
      // Only root could change a device's mode, and scripts do `touch /dev/null`.
      const bool is_roots_device = S_ISCHR(type_of(path)) && ::geteuid() != 0 && folder_of(path) == "/dev";
      put({bind, path, path, is_roots_device || rules_.judge_write(path).decision != Decision::deny});
    }
    for (const Mount& mount : plan_.rebuilt_folders) {
      if (mount.kind == tmpfs || !mounts_.contains(mount.target)) put(mount);
    }
    for (const std::string& path : plan_.sockets) {
      if (!enclosing(path).shows_host() && rules_.hiding(path) == nullptr) put({bind, path, path});
    }
  }

  // The policy's hidden paths are the broker's, since a mount goes when the user replaces the file below it.
  void add_holes() {
    for (const PathGrant& grant : rules_.grants) {
      for (const std::string& path : grant.except) {
        if (!rules_.may_read(path)) close(path);
      }
    }
    for (const std::string& path : plan_.unreachable) close(path);
    for (const ProtectedPath& protection : rules_.protected_paths) {
      const std::string& path = protection.path;
      if (protection.layer || !enclosing(path).shows_host()) continue;
      // Or the sandbox could make it.
      if (enclosing(path).writable && type_of(path) == 0) std::ignore = make_folders(path);
      if (protection.hidden || S_ISSOCK(type_of(path))) {
        close(path);
      } else if (type_of(path) != 0) {
        put({bind, path, path});
      }
    }
  }

  void add_links() {
    for (const std::string& path : plan_.links) {
      const Mount& around = enclosing(path);
      if (around.shows_host() || around.kind == proc || around.target == path || is_the_images(plan_, path))
        continue;
      // Where the sandbox can write, a mount keeps it from being replaced.
      const auto text = read_link(path);
      if (text) put(around.writable ? Mount{bind, path, path} : Mount{link, path, *text});
    }
    if (enclosing("/var/run").target == "/" && enclosing("/").kind == tmpfs) put({link, "/var/run", "/run"});
  }

  void add_folder(const std::string& path) {
    if (!enclosing(path).shows_host()) mounts_.try_emplace(path, Mount{folder, path});
  }

  void replace_file(const std::string& path, std::string content) {
    if (rules_.may_read(path) && !enclosing(path).writable) put({file, path, std::move(content)});
  }

  std::vector<Mount> in_order() && {
    std::map<std::string, Mount> all = std::exchange(mounts_, {});
    std::vector<Mount> ordered{mounts_["/"] = all.extract("/").mapped()};
    for (auto& [target, mount] : all) {
      const Mount around = enclosing(target);
      if (mount.shows_host() && around.shows_host() && mount.writable == around.writable) continue;
      // Under a grant of / or /dev, there is no place for a folder of the sandbox's own that the host lacks.
      if (around.shows_host() && (mount.kind == tmpfs || mount.kind == mqueue) && mount.writable &&
          type_of(target) == 0)
        continue;
      mount.makes_target = !around.shows_host();
      // The rules know the user's files by their paths, so the folders above those must not be renamed.
      const bool is_users = mount.shows_host() && !is_own_folder(target);
      const bool must_stay =
          around.writable && mount.kind != folder && (!mount.writable || is_users || around.shows_host());
      for (size_t end = around.target.size();
           must_stay && (end = target.find('/', end + 1)) != std::string::npos;) {
        const std::string parent = target.substr(0, end);
        ordered.push_back({pin, parent, "", true, mount.makes_target});
        put({around.shows_host() ? bind : pin, parent, parent, true});
      }
      ordered.push_back(mount);
      if (mount.kind != folder) put(mount);
    }
    return ordered;
  }

 private:
  static mode_t type_of(const std::string& path) {
    struct stat status{};
    ::lstat(path.c_str(), &status);
    return status.st_mode & S_IFMT;
  }

  // Such as the agent's login, which lies beside the homes.
  bool is_own_folder(const std::string& path) const {
    return is_within(path, folder_of(folder_of(plan_.private_home))) && path != rules_.workspace[0];
  }

  void put(const Mount& mount) { mounts_.insert_or_assign(mount.target, mount); }

  const Mount& enclosing(std::string_view path) const {
    const auto found = mounts_.find(std::string(path));
    return found != mounts_.end() ? found->second : enclosing(folder_of(path));
  }

  void close(const std::string& path) {
    if (!enclosing(path).shows_host() || type_of(path) == 0) return;
    put(S_ISDIR(type_of(path)) ? Mount{tmpfs, path, "755"} : Mount{closed_file, path});
  }

  const FilePlan& plan_;
  const PathRules& rules_;
  std::map<std::string, Mount> mounts_;
};

void copy_files_checked_for_their_owner(MountTree& tree) {
  for (const std::string_view place : usual_places::checked_for_their_owner) {
    for (const std::string& name : list_folder(std::string(place)).value_or(Words{""})) {
      const Location file = locate(path_in(place, name));
      if (auto text = file.exists ? read_plain_file(file.real) : std::nullopt)
        tree.replace_file(file.real, std::move(*text));
    }
  }
}

// Where accounts come from a directory service, whose socket is not in the view.
void add_missing_account(MountTree& tree, const FilePlan& plan, const Environment& environment) {
  if (account_of(::geteuid())) return;
  const std::string name(environment.get("USER").value_or("user"));
  const std::pair<const char*, std::string> additions[] = {
      {"/etc/passwd", fmt::format("{}:x:{}:{}::{}:{}\n", name, ::geteuid(), ::getegid(), plan.home,
                                  environment.get("SHELL").value_or("/bin/sh"))},
      {"/etc/group", fmt::format("{}:x:{}:\n", name, ::getegid())}};
  for (const auto& [path, line] : additions) {
    const std::string real = locate(path).real;
    if (const auto text = read_plain_file(real))
      tree.replace_file(real, *text + (text->ends_with('\n') ? "" : "\n") + line);
  }
}

}  // namespace

std::vector<Mount> plan_mounts(const FilePlan& plan, const SetupRequest& request) {
  MountTree tree(plan);
  tree.add_own_folders();
  tree.add_grants();
  tree.add_holes();
  tree.add_links();
  if (::geteuid() != 0) copy_files_checked_for_their_owner(tree);
  add_missing_account(tree, plan, request.environment);
  tree.add_folder(plan.box != nullptr ? plan.box->folder : real_path(".").value_or("/"));
  std::vector<Mount> mounts = std::move(tree).in_order();
  mounts.insert(mounts.end(), plan.last_mounts.begin(), plan.last_mounts.end());
  return mounts;
}

}  // namespace execgate
