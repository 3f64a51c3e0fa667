#include "launcher/snapshots/store.hpp"

#include <sys/file.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <charconv>

namespace execgate {
namespace {

constexpr std::string_view format_line = "execgate snapshots 1\n";
constexpr std::array<std::string_view, 4> kind_names{"start", "command", "end", "undo"};
constexpr size_t max_log_size = size_t{1} << 30U;
constexpr size_t max_command_size = 1000;

std::string log_line(const Snapshot& snapshot) {
  return fmt::format("{} {} {} {} {} {} {}\n", snapshot.id, snapshot.time, snapshot.kind_name(), snapshot.run,
                     snapshot.goes_to, boost::algorithm::hex_lower(snapshot.top), snapshot.before);
}

std::optional<Snapshot> parse_log_line(std::string_view line) {
  const auto fields = split(line, ' ');
  const auto read_number = [&](size_t field, auto& number) {
    return std::from_chars(fields[field].begin(), fields[field].end(), number).ptr == fields[field].end();
  };
  Snapshot snapshot;
  if (fields.size() < 6 || !read_number(0, snapshot.id) || !read_number(1, snapshot.time) ||
      !read_number(3, snapshot.run) || !read_number(4, snapshot.goes_to)) {
    return std::nullopt;
  }
  const auto* kind = std::ranges::find(kind_names, fields[2]);
  if (kind == kind_names.end() || fields[5].size() % (2 * sizeof(Digest)) != 0 ||
      fields[5].find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  snapshot.kind = static_cast<Snapshot::Kind>(kind - kind_names.begin());
  snapshot.top = boost::algorithm::unhex(std::string(fields[5]));
  if (fields.size() > 6) snapshot.before = line.substr(fields[6].data() - line.data());
  return snapshot;
}

// A crash may have left part of a line.
std::string_view whole_lines(std::string_view text) {
  return text.substr(0, text.rfind('\n') + 1);
}

Result<Fd> lock_for_use(const std::string& folder) {
  Fd lock = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  TRY(checked(TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_SH)), printable(folder)));
  return lock;
}

}  // namespace

std::string_view Snapshot::kind_name() const {
  return kind_names.at(static_cast<size_t>(kind));
}

std::string SnapshotStore::folder_for(const Places& places, const std::string& workspace) {
  return folder_of_all(places) + "/" +
         boost::algorithm::hex_lower(std::string(digest_of(workspace).data(), 16));
}

bool SnapshotStore::exists(const std::string& folder) {
  return ::access((folder + "/store").c_str(), F_OK) == 0;
}

Result<std::unique_ptr<SnapshotStore>> SnapshotStore::open(const std::string& folder) {
  Fd lock = TRY(lock_for_use(folder));
  const std::string header = TRY(read_file(folder + "/store", 1U << 16U));
  if (!header.starts_with(format_line)) {
    return fail("the snapshots in {} are in a format that this version cannot read; upgrade execgate",
                printable(folder));
  }
  return std::unique_ptr<SnapshotStore>(
      new SnapshotStore(folder, header.substr(format_line.size()), std::move(lock)));
}

Result<std::unique_ptr<SnapshotStore>> SnapshotStore::open_or_create(const Places& places,
                                                                     const std::string& workspace) {
  const std::string folder = folder_for(places, workspace);
  TRY(make_folders(folder));
  const Fd lock = TRY(lock_for_use(folder));
  if (!exists(folder)) {
    TRY(make_folders(folder));  // it may have been pruned during the wait
    TRY(open_file(folder + "/log", O_WRONLY | O_CREAT, 0600));
    TRY(replace_file(folder + "/store", std::string(format_line) + workspace));
  }
  return open(folder);
}

Result<Snapshots> SnapshotStore::list() {
  const std::string text = TRY(read_file(folder_ + "/log", max_log_size));
  TRY(objects_.load());
  Snapshots snapshots;
  for (const std::string_view line : split(whole_lines(text), '\n')) {
    auto snapshot = parse_log_line(line);
    if (snapshot && objects_.is_committed(snapshot->top)) snapshots.push_back(std::move(*snapshot));
  }
  return snapshots;
}

Result<Snapshot> SnapshotStore::add(Snapshot snapshot) {
  TRY(objects_.commit());
  const std::string path = folder_ + "/log";
  const Fd log = TRY(open_file(path, O_RDWR | O_APPEND));
  TRY(checked(TEMP_FAILURE_RETRY(::flock(log.get(), LOCK_EX)), printable(path)));
  const std::string text = TRY(read_all(log.get(), max_log_size));
  std::string_view lines = whole_lines(text);
  if (lines.size() < text.size())
    TRY(checked(::ftruncate(log.get(), static_cast<off_t>(lines.size())), printable(path)));
  std::optional<Snapshot> last;
  while (!lines.empty() && !last) {
    lines.remove_suffix(1);
    last = parse_log_line(lines.substr(whole_lines(lines).size()));
    lines = whole_lines(lines);
  }
  snapshot.id = last ? last->id + 1 : 1;
  snapshot.time = std::time(nullptr);
  if (snapshot.kind == Snapshot::Kind::start) snapshot.run = snapshot.id;
  if (snapshot.before.size() > max_command_size)
    snapshot.before = printable(snapshot.before.substr(0, max_command_size)) + "...";
  const auto written = write_all(log.get(), log_line(snapshot));
  // A process that another thread has forked meanwhile would keep the lock past the close.
  ::flock(log.get(), LOCK_UN);
  if (!written) return system_failure(printable(path), written.error().code);
  // If a power cut takes the line of a snapshot that is like the one before it, no work is lost.
  has_unsynced_line_ |= !last || last->top != snapshot.top || snapshot.kind == Snapshot::Kind::undo;
  return snapshot;
}

Result<> SnapshotStore::sync() {
  TRY(objects_.sync());
  if (!std::exchange(has_unsynced_line_, false)) return {};
  return checked(::fdatasync(TRY(open_file(folder_ + "/log", O_WRONLY)).get()), printable(folder_));
}

bool SnapshotStore::take_for_itself() {
  return ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
}

Result<> SnapshotStore::replace_list(const Snapshots& snapshots) {
  std::string text;
  for (const Snapshot& snapshot : snapshots) text += log_line(snapshot);
  TRY(replace_file(folder_ + "/log", text));
  return checked(::fsync(lock_.get()), printable(folder_));
}

}  // namespace execgate
