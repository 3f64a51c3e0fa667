#include "launcher/setup/kept_logins.hpp"

#include <random>

#include "engine/commands/pattern.hpp"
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

Result<std::unique_ptr<KeptLogins>> KeptLogins::open(const RunOptions& options, const LoadedPolicy& loaded,
                                                     const Places& places, const Words& writable) {
  const Profile& profile = *loaded.profile;
  const LoginProvider* provider = login_provider_of(profile.name);
  if (provider == nullptr || !TRY(wants_logins_kept())) return nullptr;
  // It is a static program, whose connections the shim cannot bring to the relay.
  if (options.backend == RunOptions::Backend::preload && profile.name == "codex") return nullptr;
  const StateFolder& state =
      *std::ranges::find_if(profile.state, [](const StateFolder& each) { return !each.logins.empty(); });
  const bool is_named = !options.agent_state.empty();
  // Neighbours share no login.
  if (!is_named && options.has_neighbours)
    return std::make_unique<KeptLogins>(*provider, LoginStore(places, profile.name, loaded.workspace));
  const Location top =
      locate(is_named ? named_state_folder(state, profile, options) : shared_login_folder(places, profile));
  const std::string below = is_named && !state.subfolder.empty() ? state.subfolder + "/" : "";
  auto logins =
      std::make_unique<KeptLogins>(*provider, LoginStore(places, profile.name, is_named ? top.real : ""));
  for (const std::string& folder : writable) {
    if (std::ranges::any_of(top.links, [&](const std::string& link) { return is_within(link, folder); }))
      return logins;
  }
  // The user's own agent could do nothing with placeholders.
  for (const Environment& environment : {own_environment(), Environment()}) {
    if (is_named &&
        clean_path(path_in(top.real, below)) == locate(users_agent_folder(state, places, environment)).real)
      return nullptr;
  }
  if (!is_named) TRY(share_old_logins(profile, state, places));
  logins->folder_.emplace(TRY(UntrustedFolder::open(top.real)));
  logins->file_ = below + state.logins[0];
  if (const auto moved = logins->move_tokens_to_store(); !moved)
    return fail("cannot move the agent's login out of the sandbox: {}", moved.error().message);
  logins->note_file();
  return logins;
}

std::optional<std::string> KeptLogins::read_file() const {
  if (!folder_ || folder_->status(file_).st_mode == 0) return std::nullopt;
  return folder_->read(file_, max_login_size).value_or("");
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
  return folder_->write(file_, emptied.text);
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
