#include "launcher/sandbox/view_choice.hpp"

#include "launcher/kernel/lineage.hpp"

namespace execgate {
namespace {

// Empty where nothing speaks against the private view.
std::string_view option_against(const RunOptions& options) {
  if (options.view == RunOptions::View::shared) return "--view shared";
  if (options.backend == RunOptions::Backend::preload) return "--backend preload";
  return options.confine_files ? "" : "--no-filesystem";
}

std::string_view namespace_remedy() {
  const auto is = [](const char* setting, std::string_view value) {
    return read_file(std::string("/proc/sys/") + setting, 64).value_or("") == value;
  };
  if (is("kernel/apparmor_restrict_unprivileged_userns", "1\n"))
    return "Install execgate's .deb, or its AppArmor profile in /etc/apparmor.d";
  if (is("kernel/unprivileged_userns_clone", "0\n"))
    return "Allow user namespaces: sysctl kernel.unprivileged_userns_clone=1";
  if (is("user/max_user_namespaces", "0\n"))
    return "Allow user namespaces: sysctl user.max_user_namespaces=10000";
  if (is("user/max_net_namespaces", "0\n"))
    return "Allow network namespaces: sysctl user.max_net_namespaces=10000";
  return "Let execgate make user namespaces and mount in them";
}

Result<ChosenView> try_views(const RunOptions& options, const Policy& policy, bool needs_setuid) {
  const bool required = options.view == RunOptions::View::private_view || policy.requires_private_view;
  if (const std::string_view option = option_against(options); !option.empty()) {
    if (required)
      return fail("{} is refused: {} the private view", option,
                  policy.requires_private_view ? "the policy requires" : "it does not go with");
    return ChosenView{.why_shared = fmt::format("{} was given", option)};
  }
  if (!required && ::getpid() == 1) return ChosenView{.why_shared = "execgate is this container's init"};
  if (!required && Lineages::is_in_any_run(::getpid()))
    return ChosenView{.why_shared = "this is inside another run"};
  const bool is_bare_host = shared_machine() == Machine::host;
  if (!required && needs_setuid)
    return ChosenView{nullptr, "sudo cannot work in the private view", is_bare_host};
  auto namespaces = Namespaces::create(::geteuid() == 0 || options.has_many_users());
  if (namespaces) return ChosenView{std::move(*namespaces)};
  const auto cause = fmt::format("{}. {}", namespaces.error().message, namespace_remedy());
  if (required) return fail("the private view is required, but this host does not allow it: {}", cause);
  return ChosenView{
      nullptr,
      is_bare_host ? cause : "this container allows no user namespaces, so it is the sandbox's machine",
      is_bare_host};
}

}  // namespace

Result<ChosenView> choose_view(const RunOptions& options, const Policy& policy, bool needs_setuid) {
  ChosenView view = TRY(try_views(options, policy, needs_setuid));
  // A container is then no more this sandbox's own than a host is.
  if (options.has_neighbours) view.shared = Machine::host;
  return view;
}

}  // namespace execgate
