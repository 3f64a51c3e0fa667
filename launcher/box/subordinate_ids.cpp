#include "launcher/box/subordinate_ids.hpp"

#include <grp.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <functional>

#include "engine/base/numbers.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/tree_walk.hpp"
#include "launcher/box/host_programs.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr size_t max_id_file = 16 << 20;

struct IdRange {
  uint64_t first = 0;
  uint64_t count = 0;
};

Result<std::vector<IdRange>> granted_ranges(const std::string& file) {
  const char* variable = std::getenv("USER");
  const std::string name =
      account_of(::geteuid()).value_or(Account{variable != nullptr ? variable : ""}).name;
  const std::string text = read_file(file, max_id_file).value_or("");
  std::vector<IdRange> ranges;
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() == 3 && (fields[0] == name || fields[0] == std::to_string(::geteuid())))
      ranges.push_back({number_in(fields[1]), number_in(fields[2])});
  }
  if (!ranges.empty()) return ranges;
  return fail(
      "you have no subordinate ids in {}. As root, with a range that is free: usermod --add-subuids "
      "100000-165535 --add-subgids 100000-165535 {}",
      file, shell_quoted(name));
}

// The numbers of an id map: `own` leads to `own_outside`, and the others to the ranges, from 0 up.
Words map_around(uint64_t own, uint64_t own_outside, const std::vector<IdRange>& ranges) {
  Words numbers;
  const auto add = [&](uint64_t inside, uint64_t outside, uint64_t count) {
    if (count == 0) return;
    for (const uint64_t number : {inside, outside, count}) numbers.push_back(std::to_string(number));
  };
  add(own, own_outside, 1);
  for (uint64_t next = 0; const auto& [first, count] : ranges) {
    const uint64_t below = std::min(count, own - std::min(own, next));
    add(next, first, below);
    add(next + below + 1, first + below, count - below);
    next += count;
  }
  return numbers;
}

// Only another process can write a namespace's maps, so a child makes it.
Result<> enter_new_namespace(const std::function<Result<>(pid_t)>& write_maps) {
  auto [ours, theirs] = TRY(open_socket_pair(SOCK_SEQPACKET));
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  int code = ECHILD;
  if (child == 0) {
    ours.reset();
    code = ::unshare(CLONE_NEWUSER) == 0 ? 0 : errno;
    ::send(theirs.get(), &code, sizeof code, MSG_NOSIGNAL);
    ::_exit(static_cast<int>(::recv(theirs.get(), &code, sizeof code, 0)));
  }
  theirs.reset();
  ::recv(ours.get(), &code, sizeof code, 0);
  const auto made = [&]() -> Result<Fd> {
    if (code != 0) return system_failure("cannot make a user namespace (see `execgate doctor`)", code);
    TRY(write_maps(child));
    return open_file(fmt::format("/proc/{}/ns/user", child), O_RDONLY);
  }();
  ours.reset();
  ::waitpid(child, nullptr, 0);
  if (!made) return Failure(made.error());
  TRY(checked(::setns(made->get(), CLONE_NEWUSER), "cannot enter the user namespace"));
  // They have no number here, so they could not be put back after acting for another user.
  return checked(::setgroups(0, nullptr), "setgroups");
}

}  // namespace

Result<> check_subordinate_ids() {
  if (::geteuid() == 0) return fail("this needs an ordinary user: root inside would be the host's own");
  TRY(find_host_program("newuidmap", "uidmap"));
  TRY(granted_ranges("/etc/subuid"));
  TRY(granted_ranges("/etc/subgid"));
  return {};
}

Result<> enter_subordinate_ids() {
  TRY(check_subordinate_ids());
  return enter_new_namespace([](pid_t child) -> Result<> {
    for (const auto& [kind, own] : {std::pair("uid", ::geteuid()), std::pair("gid", ::getegid())}) {
      Words argv = map_around(own, own, TRY(granted_ranges(fmt::format("/etc/sub{}", kind))));
      argv.insert(argv.begin(),
                  {TRY(find_host_program(fmt::format("new{}map", kind), "uidmap")), std::to_string(child)});
      TRY(run_on_host({argv}));
    }
    return {};
  });
}

Result<Words> podmans_id_options() {
  Words options;
  for (const auto& [kind, own] : {std::pair("uid", ::geteuid()), std::pair("gid", ::getegid())}) {
    IdRange all{1, 0};  // as podman numbers them
    for (const IdRange& range : TRY(granted_ranges(fmt::format("/etc/sub{}", kind))))
      all.count += range.count;
    const Words numbers = map_around(own, 0, {all});
    for (size_t at = 0; at < numbers.size(); at += 3)
      options.push_back(fmt::format("--{}map={}:{}:{}", kind, numbers[at], numbers[at + 1], numbers[at + 2]));
  }
  return options;
}

Result<> enter_subordinate_ids_below(const Fd& podmans_namespace) {
  const std::pair<const char*, unsigned> maps[] = {{"uid_map", ::geteuid()}, {"gid_map", ::getegid()}};
  TRY(checked(::setns(podmans_namespace.get(), CLONE_NEWUSER), "cannot enter podman's user namespace"));
  return enter_new_namespace([&](pid_t child) -> Result<> {
    for (const auto& [name, own] : maps) {
      // There the user is 0, and the subordinate ids follow.
      std::vector<IdRange> ranges;
      const std::string podmans = TRY(read_file(fmt::format("/proc/self/{}", name), max_id_file));
      for (const std::string_view line : split(podmans, '\n')) {
        const auto fields = split(line, ' ');
        if (number_in(fields.at(0)) != 0) ranges.push_back({number_in(fields[0]), number_in(fields.at(2))});
      }
      if (ranges.empty())
        return fail("podman does not use your subordinate ids yet: run `podman system migrate`");
      std::string map;
      for (size_t count = 0; const std::string& number : map_around(own, 0, ranges))
        map += number + (++count % 3 == 0 ? "\n" : " ");
      TRY(write_all(TRY(open_file(fmt::format("/proc/{}/{}", child, name), O_WRONLY)).get(), map));
    }
    return {};
  });
}

void hand_back_files(const std::string& folder, time_t since, const PathRules& rules) {
  // What the host's other users own shows with this id, and the kernel lets none of it be taken.
  constexpr gid_t unmapped = 65534;
  const auto is_anothers = [&](const struct stat& status) {
    return status.st_ctime >= since &&
           (status.st_uid != ::geteuid() || (status.st_gid != ::getegid() && status.st_gid != unmapped));
  };
  const auto take = [&](const std::string& path, unsigned char type) {
    // A granted folder may hold podman's store, and so the box itself.
    if (type == DT_DIR &&
        (path.ends_with("/containers/storage") || rules.judge_write(path).decision == Decision::deny))
      return Walk::skip;
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !is_anothers(status)) return Walk::go_on;
    // Another run may put a link on the way meanwhile.
    const Fd file = open_resolving(AT_FDCWD, path, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
    if (file) std::ignore = ::fchownat(file.get(), "", ::geteuid(), ::getegid(), AT_EMPTY_PATH);
    return Walk::go_on;
  };
  if (take(folder, DT_DIR) == Walk::go_on) walk_tree(folder, take);
}

}  // namespace execgate
