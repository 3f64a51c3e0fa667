#include "launcher/state/policy_trust.hpp"

#include <set>

#include "engine/policy/loosening.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/trust_store.hpp"

namespace execgate {
namespace {

using Paths = std::set<std::string>;

Result<Words> changes_since_accepted(const TrustStore& store, const std::string& path,
                                     const std::string& text) {
  const auto accepted = TRY(store.accepted(path));
  if (accepted == text) return Words();
  const auto before = parse_policy(path, accepted.value_or(""), Layer::run);
  if (!before) return Words{"~ it has changed, and its earlier text is lost or was no valid policy"};
  return loosenings(*before, TRY(parse_policy(path, text, Layer::run)));
}

// The known paths that lead to this file. An agent may have turned any of them into a link.
Paths known_names_of(const PolicySnapshot& file, const TrustStore& store) {
  Paths names;
  for (const std::string& path : store.known_paths()) {
    const bool same = path == file.path || path == file.real_path;
    if (same || (store.is_marked(path) && real_path(path).value_or("?") == file.real_path))
      names.insert(path);
  }
  return names;
}

Result<Words> unaccepted_changes(const PolicySnapshot& file, const Paths& names, const TrustStore& store) {
  for (const std::string& path : names) {
    if (!store.is_marked(path)) continue;
    if (Words changes = TRY(changes_since_accepted(store, path, file.text)); !changes.empty()) return changes;
  }
  return Words();
}

Failure refusal(const PolicySnapshot& file, Words changes) {
  constexpr size_t max_shown = 40;
  if (const size_t count = changes.size(); count > max_shown) {
    changes.resize(max_shown);
    changes.push_back(fmt::format("and {} more", count - max_shown));
  }
  return fail(
      "{0} got looser while a run that could write it was live:\n  {1}\nUndo that, or accept it with: "
      "execgate policy trust {0}",
      shell_quoted(file.path), join(changes, "\n  "));
}

Result<> check_and_accept(const PolicySnapshot& file, TrustStore& store) {
  const Paths names = known_names_of(file, store);
  if (Words changes = TRY(unaccepted_changes(file, names, store)); !changes.empty())
    return refusal(file, std::move(changes));
  for (const std::string& path : names) {
    // Since this text was read, an agent may have put the old one back and its run ended without a mark.
    if (TRY(store.accepted(path)) != file.text && !file.real_path.empty() &&
        TRY(read_regular_file(file.path)) != file.text) {
      return fail("{} changed while it was being read; start again", shell_quoted(file.path));
    }
    TRY(store.accept(path, file.text));
  }
  return {};
}

class WatchedPolicies final : public PolicyTrust {
 public:
  explicit WatchedPolicies(std::string folder) : folder_(std::move(folder)) {}

  ~WatchedPolicies() override {
    if (marks_.empty()) return;
    auto store = TrustStore::open(folder_);
    if (!store) return;
    for (const auto& [path, mark] : marks_) {
      const auto now = read_regular_file(path);
      if (!now) continue;
      const auto changes = changes_since_accepted(*store, path, *now);
      if (changes && changes->empty()) store->unmark(mark);
    }
  }

  Result<> watch(const std::string& path, TrustStore& store) {
    marks_.emplace(path, TRY(store.mark(path)));
    return {};
  }

  // An agent can also loosen a policy that other runs use, such as a stricter one beside its own.
  Result<> watch_others(const IsWritable& agent_may_write, TrustStore& store) {
    for (const std::string& path : store.known_paths()) {
      if (marks_.contains(path) || !agent_may_write(path)) continue;
      if (!store.is_marked(path)) {
        const auto now = read_regular_file(path);
        if (!now) {
          store.forget(path);
          continue;
        }
        TRY(store.accept(path, *now));
      }
      TRY(watch(path, store));
    }
    return {};
  }

 private:
  std::string folder_;
  std::map<std::string, TrustStore::Mark> marks_;
};

void forget_deleted_policies(TrustStore& store) {
  for (const std::string& path : store.known_paths()) {
    if (access(path.c_str(), F_OK) != 0 && errno == ENOENT && !store.is_marked(path)) store.forget(path);
  }
}

}  // namespace

bool agent_may_change(const PolicySnapshot& file, const PolicyTrust::IsWritable& agent_may_write) {
  if (file.real_path.empty()) return false;
  if (agent_may_write(file.real_path)) return true;
  if (file.path == file.real_path) return false;
  for (std::string_view path = file.path; path != "/"; path = folder_of(path)) {
    if (base_name(path) == "." || base_name(path) == "..") continue;
    const auto folder = real_path(std::string(folder_of(path)));
    if (!folder || agent_may_write(fmt::format("{}/{}", *folder == "/" ? "" : *folder, base_name(path))))
      return true;
  }
  return false;
}

Result<std::unique_ptr<PolicyTrust>> PolicyTrust::begin_run(const LoadedPolicy& loaded, const Places& places,
                                                            const IsWritable& agent_may_write) {
  std::map<std::string, std::string_view> exposed;
  for (const PolicySnapshot& file : loaded.run_files) {
    if (agent_may_change(file, agent_may_write))
      exposed.insert({{file.path, file.text}, {file.real_path, file.text}});
  }
  const std::string folder = TrustStore::folder(places);
  // Declared before the store, whose lock its destructor needs.
  auto watched = std::make_unique<WatchedPolicies>(folder);
  if (exposed.empty() && access(folder.c_str(), F_OK) != 0 && errno == ENOENT) return watched;

  TrustStore store = TRY(TrustStore::open(folder));
  for (const PolicySnapshot& file : loaded.run_files) TRY(check_and_accept(file, store));
  for (const auto& [path, text] : exposed) {
    if (TRY(store.accepted(path)) != text) {
      forget_deleted_policies(store);
      TRY(store.accept(path, text));
    }
    TRY(watched->watch(path, store));
  }
  TRY(watched->watch_others(agent_may_write, store));
  return watched;
}

Result<Words> trust_policy(const std::string& path, const Places& places) {
  const PolicySnapshot file = TRY(read_policy_file(path));
  TRY(parse_policy(path, file.text, Layer::run));
  TrustStore store = TRY(TrustStore::open(TrustStore::folder(places)));
  const Paths names = known_names_of(file, store);
  Words changes = TRY(unaccepted_changes(file, names, store));
  for (const std::string& name : names) TRY(store.accept(name, file.text));
  return changes;
}

}  // namespace execgate
