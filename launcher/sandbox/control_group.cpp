#include "launcher/sandbox/control_group.hpp"

#include <sys/xattr.h>

#include <thread>

#include "launcher/base/io.hpp"
#include "launcher/state/places.hpp"
#include "launcher/state/program_output.hpp"

namespace execgate {
namespace {

std::string read_control(const std::string& path) {
  return read_file(path, size_t{1} << 16U).value_or("");
}

Result<> write_control(const std::string& path, std::string_view value) {
  const auto written = write_all(TRY(open_file(path, O_WRONLY)).get(), value);
  if (!written) return system_failure(printable(path), written.error().code);
  return {};
}

std::string own_cgroup() {
  const std::string table = read_control("/proc/self/cgroup");
  for (const std::string_view line : split(table, '\n')) {
    if (line.starts_with("0::")) return "/sys/fs/cgroup" + std::string(line.substr(3));
  }
  return "/sys/fs/cgroup";
}

// systemd marks what it has delegated. It would undo changes to any other cgroup.
bool is_ours(const std::string& folder, bool has_systemd) {
  const auto is_marked = [&](const char* name) { return ::getxattr(folder.c_str(), name, nullptr, 0) > 0; };
  return read_control(folder + "/cgroup.procs") == fmt::format("{}\n", ::getpid()) &&
         ::access(folder.c_str(), W_OK) == 0 &&
         (!has_systemd || is_marked("user.delegate") || is_marked("trusted.delegate"));
}

Result<std::string> start_scope() {
  using namespace std::chrono_literals;
  const std::string unit = fmt::format("execgate-{}.scope", ::getpid());
  Words call{"/usr/bin/busctl", ::geteuid() == 0 ? "--system" : "--user"};
  const std::string request = fmt::format(
      "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager "
      "StartTransientUnit ssa(sv)a(sa(sv)) {} fail 3 PIDs au 1 {} Delegate b true CollectMode s "
      "inactive-or-failed 0",
      unit, ::getpid());
  for (const std::string_view word : split(request, ' ')) call.emplace_back(word);
  if (outputs_of({&call, 1}, own_environment(), 5s).at(0).empty()) return fail("systemd gives it no scope");
  // The reply only names a job.
  for (int tries = 0; base_name(own_cgroup()) != unit; ++tries) {
    if (tries == 1000) return fail("systemd did not start {}", unit);
    std::this_thread::sleep_for(5ms);
  }
  return own_cgroup();
}

}  // namespace

Result<ControlGroup> ControlGroup::create(uint64_t memory, uint64_t processes) {
  if (::access("/sys/fs/cgroup/cgroup.controllers", F_OK) != 0) return fail("this host has no cgroup v2");
  const bool has_systemd = ::access("/run/systemd/system", F_OK) == 0;
  std::string top = own_cgroup();
  if (!is_ours(top, has_systemd)) {
    if (!has_systemd) return fail("no cgroup is delegated to execgate");
    top = TRY(start_scope());
  }
  ControlGroup group;
  group.folder_ = top + "/sandbox";
  TRY(make_folders(top + "/supervisor"));
  TRY(make_folders(group.folder_));
  TRY(write_control(top + "/supervisor/cgroup.procs", "0"));
  for (const auto& [controller, limit] : {std::pair("memory", memory), std::pair("pids", processes)}) {
    if (limit == unlimited) continue;
    TRY(write_control(top + "/cgroup.subtree_control", fmt::format("+{}", controller)));
    TRY(write_control(fmt::format("{}/{}.max", group.folder_, controller), std::to_string(limit)));
  }
  // Or the excess would fill the swap instead.
  const std::string swap = group.folder_ + "/memory.swap.max";
  if (memory != unlimited && ::access(swap.c_str(), F_OK) == 0) TRY(write_control(swap, "0"));
  group.members_ = TRY(open_file(group.folder_ + "/cgroup.procs", O_WRONLY));
  return group;
}

bool ControlGroup::ran_out_of_memory() const {
  const std::string events = read_control(folder_ + "/memory.events");
  return !events.empty() && events.find("\noom_kill 0\n") == std::string::npos;
}

}  // namespace execgate
