#include "launcher/setup/engine_plan.hpp"

#include "launcher/setup/box_plan.hpp"

namespace execgate {
namespace {

constexpr const char* tun_device = "/dev/net/tun";

void freeze_holders(EngineLimits& limits, const SandboxDescription& sandbox) {
  using enum Mount::Kind;
  for (const Mount& outer : sandbox.mounts) {
    const auto lies_below = [&](const std::string& path) {
      return path != outer.target && is_within(path, outer.target);
    };
    const auto is_guard = [&](const Mount& inner) {
      if (inner.writable || inner.kind == folder || inner.kind == link || !lies_below(inner.target))
        return false;
      const bool is_users_hook = inner.kind == bind && is_within(inner.source, sandbox.plan.private_home);
      return !sandbox.files.is_private(outer.target) ||
             (is_users_hook && is_within(outer.target, sandbox.plan.home));
    };
    const bool has_guard = outer.writable && std::ranges::any_of(sandbox.mounts, is_guard);
    // The broker knows these by their paths.
    const bool holds_path =
        std::ranges::any_of(limits.read_only, lies_below) || std::ranges::any_of(limits.closed, lies_below);
    if (has_guard || (outer.writable && holds_path)) limits.frozen.push_back(outer.target);
    if (has_guard && outer.shows_host())
      limits.warnings.push_back(fmt::format("containers cannot write to {}: something in it is protected",
                                            shell_quoted(outer.target)));
  }
}

}  // namespace

Result<> check_tun_device() {
  const auto opened = open_file(tun_device, O_RDWR);
  if (opened) return {};
  return fail("cannot open {}. As root: modprobe tun && chmod 666 {}", opened.error().message, tun_device);
}

Result<> plan_engine(FilePlan& plan, const SetupRequest& request, EnvironmentChanges& variables) {
  if (!plan.rules_inside().is_private(engine_socket))
    return fail("--docker needs a /run of the sandbox's own, and the policy grants the host's");
  const std::string data = path_in(locate(request.places.engines()).real, base_name(plan.private_home));
  TRY(make_folders(data));
  plan.has_engine = true;
  plan.last_mounts.push_back({Mount::Kind::bind, engine_data, data, true, true});
  plan.last_mounts.push_back(
      {Mount::Kind::tmpfs, engine_data, "755"});  // which only the engine's cell takes off
  plan.last_mounts.push_back({Mount::Kind::bind, tun_device, tun_device, false, true});
  variables.set("DOCKER_HOST", std::string("unix://") + engine_socket);
  for (const char* name : {"DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"})
    variables.unset(name);
  return {};
}

EngineLimits EngineLimits::of(const SandboxDescription& sandbox) {
  const PathRules& inside = sandbox.files;
  EngineLimits limits;
  if (inside.file_write.decision != Decision::allow) limits.read_only = inside.workspace;
  std::set<std::string> shown(inside.workspace.begin(), inside.workspace.end());
  std::set<std::string> closed;
  for (const PathGrant& grant : inside.grants) {
    shown.insert(grant.path);
    if (is_for_reading_devices(grant)) closed.insert(grant.path);
  }
  for (const std::string& path : shown) {
    const auto lies_there = [&](const ProtectedPath& protection) {
      return protection.layer && protection.hidden && protection.reaches_into(path);
    };
    if (std::ranges::any_of(inside.protected_paths, lies_there)) closed.insert(path);
  }
  for (const std::string& path : closed) {
    const auto is_around = [&](const std::string& outer) { return is_within(path, outer); };
    if (inside.hiding(path) == nullptr && std::ranges::none_of(limits.closed, is_around))
      limits.closed.push_back(path);
  }
  for (const std::string& path : limits.read_only)
    limits.warnings.push_back(
        fmt::format(R"(containers cannot write to {}: fileWrite is not "allow")", shell_quoted(path)));
  for (const std::string& path : limits.closed)
    limits.warnings.push_back(fmt::format(
        "containers see nothing of {}: the policy hides or guards something there", shell_quoted(path)));
  freeze_holders(limits, sandbox);
  return limits;
}

}  // namespace execgate
