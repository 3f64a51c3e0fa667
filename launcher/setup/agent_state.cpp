#include "engine/data/usual_places.hpp"
#include "engine/settings/settings_secrets.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

constexpr size_t largest_setting = 16 << 20;
constexpr int deepest_setting = 16;

struct StatePlaces {
  std::string own;    // the value of the profile's variable in the sandbox
  std::string users;  // what the agent uses outside it
};

StatePlaces places_of(const StateFolder& state, const SetupRequest& request) {
  const Profile& profile = *request.loaded.profile;
  const auto absolute = [](std::string_view path) { return path_in(real_path(".").value_or("/"), path); };
  StatePlaces places{request.places.sandbox + "/agents/" + profile.name, ""};
  if (!request.options.agent_state.empty()) places.own = absolute(request.options.agent_state);
  if (profile.state.size() > 1) places.own = path_in(places.own, state.variable);
  if (const auto moved = request.environment.get(state.variable); moved && !moved->empty()) {
    places.users = path_in(absolute(*moved), state.subfolder);
  } else if (!state.usual_place.empty()) {
    places.users = path_in(request.places.home, state.usual_place);
  }
  return places;
}

Result<> plan_skills(FilePlan& plan, const std::string& store, RunOptions::Skills mode) {
  if (mode == RunOptions::Skills::read_write) {
    TRY(plan.grant_own_folder(store, "--skills readwrite"));
  } else if (::access(store.c_str(), F_OK) == 0) {
    const bool off = mode == RunOptions::Skills::off;
    if (!off) plan.grant_reading(store);
    plan.protect({store, off, off ? "skills are off" : "skills are read-only without --skills readwrite"});
  }
  return {};
}

// Whatever the sandbox left under this name, the result is a real folder in `parent`.
Result<Fd> enter_own_folder(int parent, const std::string& name) {
  constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
  if (auto folder = open_file(name, flags, 0, parent)) return folder;
  ::unlinkat(parent, name.c_str(), 0);
  ::mkdirat(parent, name.c_str(), S_IRWXU);
  return open_file(name, flags, 0, parent);
}

enum class Existing { replace, keep };

// Follows links in the user's folder, as dotfile managers make them, and never in the sandbox's.
Result<> copy_setting(const std::string& source, int folder, const std::string& name, Existing existing,
                      int depth) {
  struct stat wanted{};
  struct stat present{};
  if (depth > deepest_setting || ::stat(source.c_str(), &wanted) != 0) return {};
  const bool is_present = ::fstatat(folder, name.c_str(), &present, AT_SYMLINK_NOFOLLOW) == 0;
  if (is_present && existing == Existing::keep && !S_ISDIR(present.st_mode)) return {};
  if (S_ISDIR(wanted.st_mode)) {
    const Fd inner = TRY(enter_own_folder(folder, name));
    for (const std::string& entry : TRY(list_folder(source))) {
      TRY(copy_setting(path_in(source, entry), inner.get(), entry, existing, depth + 1));
    }
    return {};
  }
  if (!S_ISREG(wanted.st_mode)) return {};
  std::string content = TRY(read_file(source, largest_setting));
  const Words withheld = is_structured_settings(name) ? withhold_settings_secrets(content) : Words{};
  if (const auto copy = open_file(name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, 0, folder);
      copy && S_ISREG(present.st_mode)) {
    if (const auto copied = read_all(copy->get(), largest_setting); copied && *copied == content) return {};
  }
  if (!withheld.empty()) {
    report(fmt::format("the sandbox's copy of {} lacks these secrets: {}", shell_quoted(source),
                       printable(join(withheld, ", "))));
  }
  const std::string fresh = fmt::format(".execgate-{}", ::getpid());
  remove_tree(folder, fresh);
  const Fd file =
      TRY(open_file(fresh, O_WRONLY | O_CREAT | O_EXCL, (wanted.st_mode & S_IXUSR) | 0600, folder));
  TRY(write_all(file.get(), content));
  if (S_ISDIR(present.st_mode)) remove_tree(folder, name);
  return checked(::renameat(folder, fresh.c_str(), folder, name.c_str()), printable(name));
}

Result<> link_skills(const std::string& store, int folder, const std::string& name, RunOptions::Skills mode) {
  if (mode == RunOptions::Skills::read_write) TRY(make_folders(store));
  const auto linked = read_link(name, folder);
  const bool wanted = mode != RunOptions::Skills::off && ::access(store.c_str(), F_OK) == 0;
  if (wanted && linked && *linked == store) return {};
  if (linked) ::unlinkat(folder, name.c_str(), 0);
  if (!wanted) return {};
  // Skills that the agent wrote while the user had none are set aside, not lost.
  ::renameat(folder, name.c_str(), folder, fmt::format("{}.replaced-{}", name, ::getpid()).c_str());
  if (::symlinkat(store.c_str(), folder, name.c_str()) != 0 && errno != EEXIST) return system_failure(name);
  return {};
}

Result<> prepare_state_folder(const StateFolder& state, const StatePlaces& places,
                              const RunOptions& options) {
  TRY(make_folders(places.own));
  Fd folder = TRY(open_file(places.own, O_PATH | O_DIRECTORY));
  for (const std::string_view name : split(state.subfolder, '/')) {
    folder = TRY(enter_own_folder(folder.get(), std::string(name)));
  }
  if (places.users.empty() || locate(places.users).real == TRY(path_of(folder.get()))) return {};
  // A folder that the user named may hold settings of their own.
  const Existing existing = !options.agent_state.empty() ? Existing::keep : Existing::replace;
  for (const std::string& name : state.settings) {
    TRY(copy_setting(path_in(places.users, name), folder.get(), name, existing, 0));
  }
  if (state.skills.empty()) return {};
  return link_skills(path_in(places.users, state.skills), folder.get(), state.skills, options.skills);
}

}  // namespace

Result<> plan_agent_state(FilePlan& plan, const SetupRequest& request) {
  const auto skills = request.options.skills;
  const auto& states = request.loaded.profile->state;
  if (states.empty() && !request.options.agent_state.empty()) {
    return fail("--agent-state needs an agent that keeps a state folder: name it with --agent");
  }
  for (const StateFolder& state : states) {
    const StatePlaces places = places_of(state, request);
    TRY(plan.grant_own_folder(places.own, "the agent's state"));
    if (!state.skills.empty() && !places.users.empty()) {
      TRY(plan_skills(plan, path_in(places.users, state.skills), skills));
    }
  }
  return plan_skills(plan, path_in(plan.home, usual_places::common_skills), skills);
}

Result<> prepare_agent_state(const SetupRequest& request, EnvironmentChanges& variables) {
  for (const StateFolder& state : request.loaded.profile->state) {
    const StatePlaces places = places_of(state, request);
    if (const auto made = prepare_state_folder(state, places, request.options); !made) {
      return fail("cannot prepare the agent's state in {}: {}", shell_quoted(places.own),
                  made.error().message);
    }
    variables.set(state.variable, places.own);
  }
  return {};
}

}  // namespace execgate
