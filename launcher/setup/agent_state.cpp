#include "engine/commands/pattern.hpp"
#include "engine/data/usual_places.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/agent_settings.hpp"
#include "launcher/setup/agent_copy.hpp"
#include "launcher/setup/agent_programs.hpp"
#include "launcher/setup/editor_locks.hpp"
#include "launcher/state/agent_files.hpp"

namespace execgate {
namespace {

constexpr size_t max_imports = 500;

constexpr std::string_view sandbox_note =
    R"(You are running in an execgate sandbox.
- The workspace, {}, is the user's real folder. Put there whatever the user should get.
- Your home folder and $TMPDIR are private: you may install tools there, and the user does not see them.
- The user's other files, keys and logins are absent. `proxy-managed` stands for a credential that is added to requests outside.
- A policy judges commands and hosts, and a command may wait for the user's answer. Do not work around a refusal. Say what you need and why; the user can run `execgate policy allow` with `command PATTERN`, `network HOST`, `read PATH` or `write PATH` outside.
)";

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

// Brings the user's set-up for one state folder along.
class SetupCarrier {
 public:
  SetupCarrier(HomeSetup& home, const StateFolder& state, const SetupCopier::Target& target)
      : home_(home),
        request_(home.request),
        state_(state),
        target_(target),
        users_(users_agent_folder(state, request_.places, request_.environment)),
        copier_(home, state, users_, target) {}

  Result<> carry() {
    if (locate(users_).real == locate(target_.inside).real && target_.keeps_existing) return {};
    for (const std::string& name : state_.settings) {
      for (const std::string& path : paths_matching(users_file(name)))
        TRY(copier_.copy(
            path, is_within(path, users_) ? path.substr(users_.size() + 1) : std::string(base_name(path))));
    }
    // The agent reads it only while it has no file of its own, which the note on the sandbox would be.
    if (!state_.fallback_instructions.empty() && !target_.files.has(copier_.own_path(state_.instructions[0])))
      TRY(copier_.copy(path_in(home_.plan.home, state_.fallback_instructions), state_.instructions[0]));
    if (std::ranges::count(state_.settings, "../.claude.json") > 0) TRY(carry_claude_project());
    for (const std::string& name : state_.service_files) {
      for (const std::string& path : paths_matching(users_file(name))) TRY(follow_settings(path));
    }
    TRY(follow_imports());
    TRY(link_skills());
    target_.files.remove_stale();
    if (target_.keeps_existing) return {};
    TRY(override_settings());
    return request_.options.confine_files ? add_sandbox_note() : Result<>();
  }

 private:
  std::string users_file(std::string_view name) const {
    return users_agent_file(state_, name, request_.places, request_.environment);
  }

  Result<> carry_claude_project() {
    const std::string own = copier_.own_path(".claude.json");
    if (target_.folder.status(own).st_mode == 0) {
      TRY(target_.folder.write(
          own, print_settings(SettingsFormat::json, settings_for_workspace(".claude.json", {}, {}, ""))));
    }
    TRY(carry_editor_locks(home_, users_file("ide"), copier_, target_.files));
    const std::string project = "projects/" + claude_project_name(request_.loaded.workspace);
    return copier_.seed(users_file(project), project);
  }

  // An absolute path, for one as settings spell it. Empty where it is none.
  std::string resolve(const std::string& word, std::string_view folder) const {
    for (const std::string& start : {"$" + state_.variable, "${" + state_.variable + "}"}) {
      if (is_within(word, start))
        return clean_path((state_.subfolder.empty() ? users_ : std::string(folder_of(users_))) +
                          word.substr(start.size()));
    }
    const std::string path = home_.expand_home(word);
    return path.starts_with('/') || !folder.empty() ? clean_path(path_in(folder, path)) : "";
  }

  // Copies a file that lies in the user's state folder, and gives its name there.
  Result<std::string> copy_if_inside(const std::string& path, bool with_its_folder) {
    const std::string top = home_.expand_home(users_);
    if (path == top || !is_within(path, top)) return "";
    const std::string name = path.substr(top.size() + 1);
    const std::string first = name.substr(0, name.find('/'));
    if (first == state_.skills || matches_any_glob(state_.records, first)) return "";
    TRY(copier_.copy(path_in(top, with_its_folder ? first : name), with_its_folder ? first : name));
    return with_its_folder ? first : name;
  }

  Result<> follow_settings(const std::string& path) {
    const std::string source = home_.source(path);
    if (source.empty() || home_.is_writable(source)) return {};
    const SettingsNode settings = read_agent_settings(path).value_or(SettingsNode{});
    SettingsNode carried = settings_for_workspace(base_name(path), settings, {}, request_.loaded.workspace);
    home_.secrets.take_agent_headers(carried, base_name(path));
    for (const AgentService& service :
         services_in(settings, request_.loaded.workspace, request_.environment)) {
      const Words words = words_of_service(service);
      std::string folder;
      for (size_t at = 0; at < words.size(); ++at) {
        const std::string before = at > 0 ? words[at - 1] : "";
        if (before == "cd") folder = words[at];
        const bool is_relative = !folder.empty() && resolve(words[at], "").empty();
        TRY(follow_program(is_relative ? path_in(folder, words[at]) : words[at], before));
      }
    }
    if (const std::string helper = settings["apiKeyHelper"].text;
        !helper.empty() && !target_.keeps_existing) {
      if (target_.files.is_new_version(copier_.own_path("apiKeyHelper"), "told")) {
        report(
            "apiKeyHelper runs in the sandbox, where your keys are absent. To run it outside: execgate "
            "secret "
            "set anthropic --command " +
            shell_quoted(redacted(helper, TextKind::command)));
      }
      target_.files.skip(copier_.own_path("apiKeyHelper"), "told");
    }
    for (const std::string& name : files_named_in(settings)) {
      for (const std::string& file : paths_matching(resolve(name, users_))) {
        const std::string copied = TRY(copy_if_inside(file, false));
        if (copied.empty() && !home_.source(file).empty() && !grant_named_program(home_, file, false))
          home_.plan.grant_reading(file);
      }
    }
    return {};
  }

  Result<> follow_program(const std::string& word, const std::string& word_before) {
    const std::string path = resolve(word, "");
    const bool names_project =
        std::ranges::count(split("--directory --project --prefix node", ' '), word_before) > 0;
    if (path.empty() || !(names_project || is_program_or_script(path))) return {};
    const std::string name = TRY(copy_if_inside(path, true));
    Words copied{name};
    // A script at the top may load those beside it.
    const Words data = name == base_name(path) ? data_files_of(path) : Words{};
    for (const std::string& other : name == base_name(path) ? paths_matching(users_ + "/*") : Words{}) {
      if (is_program_or_script(other) || std::ranges::count(data, home_.expand_home(other)) > 0)
        copied.push_back(TRY(copy_if_inside(home_.expand_home(other), false)));
    }
    // It passes a grant, so the model must not choose what it does.
    for (const std::string& each : copied) {
      if (!each.empty() && !target_.keeps_existing) home_.read_only.push_back(copier_.own_path(each));
    }
    const std::string seen_as =
        word.starts_with('/') ? path
                              : home_.inside(path.substr(std::min(home_.plan.home.size() + 1, path.size())));
    if (!name.empty() && (is_within(seen_as, target_.inside) || home_.expand_home(word).starts_with('$')))
      return {};
    if (grant_named_program(home_, path, names_project) && !word.starts_with('/') &&
        !home_.plan.replaces_home && is_within(path, home_.plan.home)) {
      home_.read_only.push_back(path.substr(home_.plan.home.size() + 1));
    }
    return {};
  }

  // Only text is followed, since a parent folder's instructions may be a stranger's.
  Result<> follow_imports() {
    Words files = grant_instructions_above(home_, state_.instructions_above);
    files.insert(files.end(), copier_.instruction_files.begin(), copier_.instruction_files.end());
    for (size_t at = 0, count = files.size(); at < files.size() && at < count + max_imports; ++at) {
      const std::string file = files[at];
      if (home_.is_writable(file)) continue;
      for (const std::string& word : imports_in(read_plain_file(file).value_or(""))) {
        for (const std::string& path : std::set{resolve(word, folder_of(file)), resolve(word, users_)}) {
          const std::string source = home_.source(path);
          if (!(source.ends_with(".md") || source.ends_with(".txt")) || std::ranges::count(files, source) > 0)
            continue;
          const bool is_copied = !TRY(copy_if_inside(path, false)).empty();
          if (!is_copied || (word.starts_with('/') && !is_within(path, target_.inside)))
            home_.plan.grant_reading(path);
          files.push_back(source);
        }
      }
    }
    return {};
  }

  Result<> link_skills() {
    const RunOptions::Skills mode = request_.options.skills;
    if (state_.skills.empty() || mode == RunOptions::Skills::off) return {};
    const std::string store = path_in(users_, state_.skills);
    if (mode == RunOptions::Skills::read_write) TRY(make_folders(store));
    const std::string real = home_.source(store);
    if (real.empty()) return {};
    grant_linked_skills(home_, store);
    grant_linked_skills(home_, path_in(home_.plan.home, usual_places::common_skills));
    const std::string own = copier_.own_path(state_.skills);
    if (real != path_in(target_.inside, state_.skills)) return target_.files.link(own, real);
    return target_.folder.make_folder(own);
  }

  Result<> add_sandbox_note() {
    if (state_.instructions.empty()) return {};
    const auto is_there = [&](const std::string& name) { return target_.files.has(copier_.own_path(name)); };
    const auto found = std::ranges::find_if(state_.instructions, is_there);
    const std::string own =
        copier_.own_path(found != state_.instructions.end() ? *found : state_.instructions.back());
    const std::string note = fmt::format(sandbox_note, printable(request_.loaded.workspace));
    return change(own, with_sandbox_note(target_.folder.read(own).value_or(""), note));
  }

  Result<> override_settings() {
    if (state_.overrides.empty()) return {};
    const std::string own = copier_.own_path(state_.service_files[0]);
    const SettingsFormat format = settings_format_of(own);
    auto settings = parse_settings(format, target_.folder.read(own).value_or(""));
    if (!settings || settings->type != SettingsNode::Type::table) return {};
    for (const std::string& entry : state_.overrides) override_setting(*settings, entry);
    return change(own, print_settings(format, *settings));
  }

  // For a copy, or for a file of the sandbox's own.
  Result<> change(const std::string& own, const std::string& content) {
    if (target_.folder.read(own) == content) return {};
    return target_.files.has(own) ? target_.files.amend(own, content) : target_.folder.write(own, content);
  }

  HomeSetup& home_;
  const SetupRequest& request_;
  const StateFolder& state_;
  const SetupCopier::Target& target_;
  std::string users_;
  SetupCopier copier_;
};

Result<> prepare_named_state(HomeSetup& home, const StateFolder& state) {
  const std::string top = named_state_folder(state, *home.request.loaded.profile, home.request.options);
  const auto folder = TRY(UntrustedFolder::open(top));
  TRY(folder.make_folder(state.subfolder));
  // With no record, nothing in a folder that the user named is ever removed.
  CarriedFiles files(folder, "");
  home.variables.set(state.variable, top);
  return SetupCarrier(home, state,
                      {folder, files, state.subfolder,
                       state.subfolder.empty() ? top : path_in(top, state.subfolder), true})
      .carry();
}

// Gives the state folder's path in the private home.
Result<std::string> prepare_own_state(HomeSetup& home, const StateFolder& state) {
  FilePlan& plan = home.plan;
  std::string own =
      state.variable.starts_with("XDG_") ? home.place("$" + state.variable + "/" + state.subfolder).own : "";
  if (own.empty()) own = state.usual_place;
  std::string inside = home.inside(own);
  // The policy shows the user's own folder at that path.
  if (plan.replaces_home && plan.rules.may_read(inside))
    inside = path_in(TRY(plan.grant_own_folder(plan.private_home, "the agent's state")), own);
  if (!state.variable.empty())
    home.variables.set(state.variable, state.subfolder.empty() ? inside : folder_of(inside));
  TRY(home.folder.make_folder(own));
  TRY(migrate_agent_state(home, state, own));
  CarriedFiles files(home.folder, fmt::format("{}/carried-{}-{}", home.records,
                                              home.request.loaded.profile->name, state.variable));
  TRY(SetupCarrier(home, state, {home.folder, files, own, inside, false}).carry());
  TRY(files.save());
  return own;
}

}  // namespace

std::string named_state_folder(const StateFolder& state, const Profile& profile, const RunOptions& options) {
  const std::string top = path_in(real_path(".").value_or("/"), options.agent_state);
  return profile.state.size() > 1 ? path_in(top, state.variable) : top;
}

Result<> plan_agent_state(FilePlan& plan, const SetupRequest& request) {
  const auto skills = request.options.skills;
  const auto& states = request.loaded.profile->state;
  if ((states.empty() || states[0].variable.empty()) && !request.options.agent_state.empty()) {
    return fail("--agent-state needs an agent that keeps a state folder: name it with --agent");
  }
  for (const StateFolder& state : states) {
    if (!request.options.agent_state.empty())
      TRY(plan.grant_own_folder(named_state_folder(state, *request.loaded.profile, request.options),
                                "the agent's state"));
    if (!state.skills.empty())
      TRY(plan_skills(plan, users_agent_file(state, state.skills, request.places, request.environment),
                      skills));
  }
  return plan_skills(plan, path_in(plan.home, usual_places::common_skills), skills);
}

Result<> link_login(const UntrustedFolder& home, const SharedLogin& login) {
  if (const auto saved = home.read(login.own, max_login_size)) {
    const auto shared = TRY(UntrustedFolder::open(std::string(folder_of(login.shared))));
    const auto time_of = [](const struct stat& status) {
      return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    };
    if (time_of(home.status(login.own)) >= time_of(shared.status(base_name(login.shared))))
      TRY(shared.write(base_name(login.shared), *saved));
  }
  return home.link(login.own, login.shared);
}

Result<std::vector<SharedLogin>> prepare_agent_state(HomeSetup& home) {
  const SetupRequest& request = home.request;
  if (request.options.skills == RunOptions::Skills::read_write)
    TRY(make_folders(path_in(home.plan.home, usual_places::common_skills)));
  std::vector<SharedLogin> logins;
  for (const StateFolder& state : request.loaded.profile->state) {
    if (!request.options.agent_state.empty()) {
      TRY(prepare_named_state(home, state));
      continue;
    }
    const std::string own = TRY(prepare_own_state(home, state));
    // A neighbour could leave files there, or a login to an account of its own.
    if (state.logins.empty() || request.options.has_neighbours) continue;
    const std::string shared = TRY(home.plan.grant_own_folder(
        shared_login_folder(request.places, *request.loaded.profile), "the agent's login"));
    TRY(make_folders(shared));
    for (const std::string& name : state.logins)
      TRY(link_login(home.folder,
                     logins.emplace_back(SharedLogin{path_in(own, name), path_in(shared, name)})));
  }
  return logins;
}

}  // namespace execgate
