#include "launcher/setup/kept_logins.hpp"

#include <random>

#include "launcher/base/location.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

Result<bool> wants_logins_kept() {
  const std::string value(own_environment().get("EXECGATE_LOGINS").value_or(""));
  if (value.empty() || value == "outside" || value == "inside") return value != "inside";
  return fail("$EXECGATE_LOGINS takes outside or inside, not {}", shell_quoted(value));
}

}  // namespace

Result<std::unique_ptr<KeptLogins>> KeptLogins::open(const RunOptions& options, const Profile& profile,
                                                     const Places& places) {
  const LoginProvider* provider = login_provider_of(profile.name);
  if (provider == nullptr || !TRY(wants_logins_kept())) return nullptr;
  // It is a static program, whose connections the shim cannot bring to the relay.
  if (options.backend == RunOptions::Backend::preload && profile.name == "codex") return nullptr;
  const StateFolder& state =
      *std::ranges::find_if(profile.state, [](const StateFolder& each) { return !each.logins.empty(); });
  std::string named, folder = shared_login_folder(places, profile);
  if (options.agent_state.empty()) {
    if (options.has_neighbours) return nullptr;
    TRY(share_old_logins(profile, state, places));
  } else {
    named = locate(named_state_folder(state, profile, options)).real;
    folder = state.subfolder.empty() ? named : path_in(named, state.subfolder);
    // The user's own agent could do nothing with placeholders.
    for (const Environment& environment : {own_environment(), Environment()}) {
      if (locate(folder).real == locate(users_agent_folder(state, places, environment)).real) return nullptr;
    }
    if (locate(folder).real != folder) return nullptr;
  }
  auto logins = std::make_unique<KeptLogins>(*provider, LoginStore(places, profile.name, named),
                                             path_in(folder, state.logins[0]));
  if (const auto moved = logins->move_tokens_to_store(); !moved)
    return fail("cannot move the agent's login out of the sandbox: {}", moved.error().message);
  logins->note_file();
  return logins;
}

std::optional<std::string> KeptLogins::read_file() const {
  if (::access(file_.c_str(), F_OK) != 0) return std::nullopt;
  const auto folder = UntrustedFolder::open(std::string(folder_of(file_)));
  return (folder ? folder->read(base_name(file_), max_login_size) : std::nullopt).value_or("");
}

Result<> KeptLogins::move_tokens_to_store() const {
  const auto random = [] {
    std::random_device device;
    return std::uniform_int_distribution<uint64_t>()(device);
  };
  if (empty_login_file(read_file().value_or(""), provider, [] { return 0; }).logins.empty()) return {};
  const Fd lock = TRY(store.lock());
  const EmptiedLoginFile emptied = empty_login_file(read_file().value_or(""), provider, random);
  if (emptied.logins.empty()) return {};
  for (const auto& [name, tokens] : emptied.logins) TRY(store.write(name, tokens));
  return TRY(UntrustedFolder::open(std::string(folder_of(file_)))).write(base_name(file_), emptied.text);
}

void KeptLogins::note_file() {
  const std::string text = read_file().value_or("");
  for (std::string& name : store.names()) {
    if (text.find(name) != std::string::npos) noted_.insert(std::move(name));
  }
}

KeptLogins::~KeptLogins() {
  // What fails here is tried again at the next start, and stops it.
  std::ignore = move_tokens_to_store();
  forget_unnamed();
  const auto is_new = [&](const std::string& name) { return std::ranges::count(first_, name) == 0; };
  if (std::ranges::any_of(store.names(), is_new))
    report(fmt::format("kept a new login outside the sandbox; `execgate secret rm {}-login` forgets it",
                       store.agent()));
}

void KeptLogins::forget_unnamed() const {
  const auto text = read_file();
  // Another run may be writing it.
  if (text && !JsonDocument::parse("", *text)) return;
  for (const std::string& name : noted_) {
    if (!text || text->find(name) == std::string::npos) std::ignore = store.write(name, {});
  }
}

Result<> share_old_logins(const Profile& profile, const StateFolder& state, const Places& places) {
  const std::string top = old_state_folder(profile, state, places);
  if (::access(top.c_str(), F_OK) != 0) return {};
  const auto old = TRY(UntrustedFolder::open(top));
  const auto logins = TRY(UntrustedFolder::open(shared_login_folder(places, profile)));
  for (const std::string& name : state.logins) {
    const std::string path = state.subfolder.empty() ? name : path_in(state.subfolder, name);
    if (S_ISREG(old.status(path).st_mode) && logins.status(name).st_mode == 0)
      TRY(old.move(path, logins, name));
  }
  return {};
}

}  // namespace execgate
