#include "launcher/setup/box_plan.hpp"

#include <linux/openat2.h>
#include <sys/utsname.h>

#include "engine/data/usual_places.hpp"
#include "engine/wire/executable_format.hpp"

namespace execgate {
namespace {

std::string image_search_path(const BoxSetup& box) {
  return std::string(Environment(box.variables).get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"));
}

bool image_has(const BoxSetup& box, const std::string& path) {
  const Fd root(::open(box.root.c_str(), O_PATH | O_CLOEXEC));
  return static_cast<bool>(open_resolving(root.get(), path, O_PATH, RESOLVE_IN_ROOT));
}

class HostAgent {
 public:
  HostAgent(FilePlan& plan, const SetupRequest& request) : plan_(plan), request_(request) {}

  // Gives the name by which the box finds it.
  std::string bring(const std::string& name) {
    if (is_in_box(name)) return name;
    const Location program = find_on_host(name);
    // Only a known agent is taken from the system's own folders: their other programs need its libraries.
    if (!program.exists || (request_.loaded.profile->name == "none" && is_within(program.real, "/usr/bin")))
      return name;
    show(program.real, std::string(base_name(name)));
    std::array<char, ExecutableFormat::header_size> header{};
    const Fd file(::open(program.real.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    const auto length =
        static_cast<size_t>(std::max<ssize_t>(::read(file.get(), header.data(), header.size()), 0));
    const Words shebang = ExecutableFormat::of({header.data(), length}).shebang;
    if (shebang.size() == 2 && base_name(shebang[0]) == "env" && !is_in_box(shebang[1])) {
      if (const Location runner = find_on_host(shebang[1]); runner.exists) show(runner.real, shebang[1]);
    }
    return name.starts_with('/') ? fmt::format("{}/.bin/{}", hosts_programs, base_name(name)) : name;
  }

  // The engine's programs need the host's libraries, so it gets the whole system.
  void lend_engine() {
    if (!is_in_box("dockerd") && !image_has(*request_.box, "/usr/sbin/dockerd")) {
      for (const char* folder : {"/etc/alternatives", "/usr"}) show_whole(folder);
    }
    if (const Location client = is_in_box("docker") ? Location{} : find_on_host("docker"); client.exists)
      show(client.real, "docker");
  }

 private:
  bool is_in_box(const std::string& name) const {
    const BoxSetup& box = *request_.box;
    if (name.find('/') != std::string::npos)
      return !name.starts_with('/') || image_has(box, name) || plan_.rules.may_read(locate(name).real);
    const std::string path = image_search_path(box);
    return std::ranges::any_of(split(path, ':'),
                               [&](auto folder) { return image_has(box, path_in(folder, name)); });
  }

  // What lies in the sandbox's reach is its own work, and must not widen the next run's grants.
  Location find_on_host(const std::string& name) const {
    for (const std::string_view folder : split(request_.environment.get("PATH").value_or("/"), ':')) {
      const Location program = folder.starts_with('/') ? locate(path_in(folder, name)) : Location{};
      struct stat status{};
      if (program.exists && ::stat(program.real.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
          (status.st_mode & 0111U) != 0 && !plan_.is_forgeable(program) &&
          !plan_.rules.in_write_area(program.real))
        return program;
    }
    return {};
  }

  // npm keeps all that a global package needs inside it, and a project's packages side by side.
  static std::string installation_of(const std::string& program) {
    constexpr std::string_view packages = "/node_modules/";
    const size_t at = program.find(packages);
    if (at == std::string::npos) return program;
    size_t end = at + packages.size() - 1;
    if (base_name(std::string_view(program).substr(0, at)) != "lib") return program.substr(0, end);
    if (program[end + 1] == '@') end = program.find('/', end + 1);
    return program.substr(0, program.find('/', end + 1));
  }

  bool show_whole(const std::string& whole) {
    const auto is_inside = [&](const ProtectedPath& path) {
      return path.hidden && (path.reaches_into(whole) || path.covers(whole));
    };
    if (std::ranges::any_of(plan_.rules.protected_paths, is_inside)) return false;
    const auto holds_it = [&](const Mount& mount) {
      return mount.kind == Mount::Kind::bind && is_within(whole, mount.source);
    };
    if (std::ranges::none_of(plan_.last_mounts, holds_it))
      plan_.last_mounts.push_back(
          {Mount::Kind::bind, std::string(hosts_programs) + whole, whole, false, true});
    return true;
  }

  void show(const std::string& program, const std::string& name) {
    const std::string prefix(hosts_programs), link = prefix + "/.bin/" + name;
    if (std::ranges::count(plan_.last_mounts, link, &Mount::target) == 0 &&
        show_whole(installation_of(program)))
      plan_.last_mounts.push_back({Mount::Kind::link, link, prefix + program, false, true});
  }

  FilePlan& plan_;
  const SetupRequest& request_;
};

// Names are looked up as on the host. sudo looks up the machine's own.
void carry_resolver_files(FilePlan& plan) {
  constexpr size_t max_size = 64 << 10;
  utsname system{};
  ::uname(&system);
  const std::pair<const char*, std::string> files[] = {
      {"/etc/resolv.conf", read_file("/etc/resolv.conf", max_size).value_or("nameserver 127.0.0.1\n")},
      {"/etc/hosts", fmt::format("{}\n127.0.0.1 localhost {}\n",
                                 read_file("/etc/hosts", max_size).value_or(""), system.nodename)}};
  for (const auto& [path, text] : files) {
    if (!plan.rules.may_read(path)) plan.last_mounts.push_back({Mount::Kind::file, path, text, false, true});
  }
}

}  // namespace

bool is_the_images(const FilePlan& plan, std::string_view path) {
  const auto holds_it = [&](std::string_view folder) { return is_within(path, folder); };
  return plan.box != nullptr &&
         (holds_it("/usr") || holds_it("/etc") || std::ranges::any_of(usual_places::beside_usr, holds_it));
}

bool is_for_reading_devices(const PathGrant& grant) {
  return grant.access == Access::read && is_within(grant.path, "/dev") && !is_within(grant.path, "/dev/shm");
}

Result<> plan_box(FilePlan& plan, const SetupRequest& request, Words& command) {
  if (std::ranges::count(plan.rules.grants, "/", &PathGrant::path) > 0)
    return fail("the policy grants /, which would cover the box's own files");
  carry_resolver_files(plan);
  command.at(0) = HostAgent(plan, request).bring(command[0]);
  if (request.options.docker) HostAgent(plan, request).lend_engine();
  return {};
}

void adapt_to_box(PathRules& inside, const BoxSetup& box) {
  inside.private_folders.emplace_back("/");
  // The broker names the host's files so, where the sandbox has one as a standard stream.
  inside.grants.push_back({.path = "/host", .except = {"/host"}});
  if (box.own_workspace.empty()) return;
  const std::string stand_in = std::exchange(inside.workspace.at(0), box.own_workspace);
  for (ProtectedPath& protection : inside.protected_paths) {
    if (is_within(protection.path, stand_in)) protection.path.replace(0, stand_in.size(), box.own_workspace);
  }
}

void adapt_to_box(Environment& environment, const SetupRequest& request, const EnvironmentChanges& changes) {
  const BoxSetup& box = *request.box;
  const std::string path(environment.get("PATH").value_or(""));
  const size_t users = request.environment.get("PATH").value_or("").size();
  // Such as JAVA_HOME.
  for (const std::string& entry : Words(environment.entries())) {
    const std::string value(Environment::value_of(entry));
    if ((value.starts_with("/usr/") || value.starts_with("/opt/")) && !image_has(box, value))
      environment.unset(Environment::name_of(entry));
  }
  for (const std::string& entry : box.variables) {
    const std::string_view name = Environment::name_of(entry);
    // What execgate set, and what the user's terminal is, stay.
    if (name != "HOME" && name != "TERM" && environment.get(name) == own_environment().get(name))
      environment.set(name, Environment::value_of(entry));
  }
  environment = changes.applied_to(std::move(environment));
  // The private home's folders were put after the user's own.
  environment.set("PATH", fmt::format("{}{}:{}/.bin", image_search_path(box),
                                      path.substr(std::min(users, path.size())), hosts_programs));
  environment.set("SHELL", image_has(box, "/bin/bash") ? "/bin/bash" : "/bin/sh");
  environment.set("PWD", box.folder);
}

}  // namespace execgate
