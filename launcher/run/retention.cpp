#include "launcher/run/retention.hpp"

#include <sys/file.h>

#include <algorithm>
#include <ctime>

#include "engine/data/home_places.hpp"
#include "launcher/base/location.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/base/tree_walk.hpp"
#include "launcher/setup/carried_files.hpp"

namespace execgate {
namespace {

constexpr uint64_t seconds_a_day = 86400;
constexpr uint64_t default_log_age = 90 * seconds_a_day;
constexpr uint64_t default_log_size = uint64_t{2} << 30U;
constexpr uint64_t default_home_age = 30 * seconds_a_day;

uint64_t age_of(const struct stat& status) {
  return static_cast<uint64_t>(std::max<time_t>(std::time(nullptr) - status.st_mtime, 0));
}

// A run holds a shared lock on its log, and on its home's mark.
bool is_held_by_a_run(const std::string& path) {
  const auto file = open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return file && ::flock(file->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

uint64_t space_taken_by(const Words& paths) {
  uint64_t bytes = 0;
  const auto count = [&](const std::string& path, unsigned char /*type*/) {
    struct stat status{};
    if (::lstat(path.c_str(), &status) == 0) bytes += static_cast<uint64_t>(status.st_blocks) * 512;
    return S_ISDIR(status.st_mode) ? Walk::go_on : Walk::skip;
  };
  for (const std::string& path : paths) {
    if (count(path, DT_UNKNOWN) == Walk::go_on) walk_tree(path, count);
  }
  return bytes;
}

std::string records_of(std::string_view home) {
  return fmt::format("{}/records/{}", folder_of(folder_of(home)), base_name(home));
}

std::string mark_of(std::string_view home) {
  return records_of(home) + "/workspace";
}

std::string usual_path_of(std::string_view path) {
  if (!path.starts_with('$')) return std::string(path);
  const std::string_view name = path.substr(1, path.find('/') - 1);
  const auto& variable = *std::ranges::find(home_places::variables, name, &home_places::Variable::name);
  return usual_path_of(variable.usual_path) + std::string(path.substr(name.size() + 1));
}

// Only those with no link on the way, which the sandbox could have pointed at the user's own.
Words caches_in(const std::string& home) {
  Words own{usual_path_of("$XDG_CACHE_HOME"), usual_path_of("$npm_config_cache")};
  for (const home_places::Store& store : home_places::stores) own.push_back(usual_path_of(store.path));
  Words caches;
  for (const std::string& path : own) {
    const std::string cache = path_in(home, path);
    const auto holds_it = [&](const std::string& other) { return is_within(cache, other); };
    if (std::ranges::none_of(caches, holds_it) && open_without_links(cache)) caches.push_back(cache);
  }
  const std::string downloads = records_of(home) + "/downloads";
  if (open_without_links(downloads)) caches.push_back(downloads);
  return caches;
}

// Any file that the sandbox wrote outside the caches, such as an agent's conversations. So too where in
// doubt.
bool holds_work(const std::string& home, const Words& caches) {
  const auto folder = UntrustedFolder::open(home);
  if (!folder) return true;
  const CarriedFiles carried(*folder, records_of(home) + "/carried");
  return !walk_tree(home, [&](const std::string& path, unsigned char type) {
    if (std::ranges::count(caches, path) > 0) return Walk::skip;
    const std::string own = path.substr(home.size() + 1);
    if (type != DT_REG) return Walk::go_on;
    const struct stat status = folder->status(own);
    const bool is_work = status.st_mode == 0 || (status.st_size > 0 && carried.is_sandboxes(own));
    return is_work ? Walk::stop : Walk::go_on;
  });
}

// Without their sizes.
std::vector<StoredItem> judge_homes(const Places& places, uint64_t least_age) {
  using enum StoredItem::Fate;
  std::vector<StoredItem> items;
  const std::string homes = locate(places.sandbox).real + "/homes";
  for (const std::string& name : list_folder(homes).value_or(Words{})) {
    if (name.starts_with("box.")) continue;  // `box rm` removes those
    const std::string home = path_in(homes, name), mark = mark_of(home);
    StoredItem item{
        StoredItem::Kind::home, keep, {home, records_of(home)}, read_plain_file(mark).value_or("")};
    const std::string engine = path_in(places.engines(), name);
    const bool has_volumes = ::access(engine.c_str(), F_OK) == 0;
    // Before the records, which say whose it is.
    if (has_volumes) item.paths.insert(item.paths.begin() + 1, engine);
    struct stat status{};
    if (is_gone(item.workspace) && ::stat(mark.c_str(), &status) == 0 && age_of(status) >= least_age &&
        !is_held_by_a_run(mark)) {
      Words caches = caches_in(home);
      item.fate = has_volumes || holds_work(home, caches) ? ask : remove;
      if (item.fate == ask && !caches.empty())
        items.push_back({StoredItem::Kind::cache, remove, std::move(caches), item.workspace});
    }
    items.push_back(std::move(item));
  }
  return items;
}

}  // namespace

bool is_gone(const std::string& workspace) {
  return workspace.starts_with('/') && ::access(workspace.c_str(), F_OK) != 0 &&
         (errno == ENOENT || errno == ENOTDIR);
}

std::vector<StoredItem> stored_logs(const Places& places, const Policy& policy) {
  Words names = list_folder(places.audit()).value_or(Words{});
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(".jsonl"); });
  std::ranges::sort(names, std::greater());
  std::vector<StoredItem> items;
  uint64_t total = 0;
  for (const std::string& name : names) {
    const std::string path = path_in(places.audit(), name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    StoredItem item{.kind = StoredItem::Kind::log, .paths = {path, path + ".1"}};  // as 0.1.0 rotated it
    item.bytes = space_taken_by(item.paths);
    total += item.bytes;
    const bool is_past_a_limit = age_of(status) > policy.log_age.value_or(default_log_age) ||
                                 total > policy.log_size.value_or(default_log_size);
    if (is_past_a_limit && !items.empty() && !is_held_by_a_run(path)) item.fate = StoredItem::Fate::remove;
    items.push_back(std::move(item));
  }
  return items;
}

std::vector<StoredItem> stored_homes(const Places& places) {
  std::vector<StoredItem> items = judge_homes(places, 0);
  uint64_t counted_apart = 0;
  for (StoredItem& item : items) {
    item.bytes = space_taken_by(item.paths);
    item.bytes -= std::min(item.bytes, counted_apart);
    counted_apart = item.kind == StoredItem::Kind::cache ? item.bytes : 0;
  }
  return items;
}

Result<> remove_stored(const StoredItem& item) {
  // A person may have taken a while to answer.
  if (!item.workspace.empty() && !is_gone(item.workspace))
    return fail("the workspace {} is there again", shell_quoted(item.workspace));
  for (const std::string& path : item.paths) {
    remove_tree(AT_FDCWD, path);
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0)
      return fail("cannot remove all of {}", shell_quoted(path));
  }
  return {};
}

// A run goes on without the mark, and then its home is never removed.
Fd mark_home_in_use(const std::string& private_home, const std::string& workspace) {
  auto mark = open_file(mark_of(private_home), O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
  if (!mark) return {};
  ::flock(mark->get(), LOCK_SH);
  // Always the same text. Half of it would name a workspace that is gone.
  if (!write_all(mark->get(), workspace)) ::unlink(mark_of(private_home).c_str());
  return std::move(*mark);
}

void expire_stored(const Places& places, const Policy& policy) {
  const std::string stamp = places.state + "/pruned";
  struct stat status{};
  if (::stat(stamp.c_str(), &status) == 0 && age_of(status) < seconds_a_day) return;
  std::ignore = open_file(stamp, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
  for (const auto& items :
       {stored_logs(places, policy), judge_homes(places, policy.home_age.value_or(default_home_age))}) {
    for (const StoredItem& item : items) {
      if (item.fate == StoredItem::Fate::remove) std::ignore = remove_stored(item);  // `prune` says why
    }
  }
}

}  // namespace execgate
