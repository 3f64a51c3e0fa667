#include "launcher/setup/carried_files.hpp"

namespace execgate {
namespace {

// The record is a list of texts that end in NUL: this one, then a path, a version and a stamp for each entry.
// A new number makes every copy anew, as a better filter needs.
constexpr std::string_view record_format = "execgate-carried 2";

}  // namespace

CarriedFiles::CarriedFiles(const UntrustedFolder& folder, std::string record_file)
    : folder_(folder), record_file_(std::move(record_file)) {
  const std::string record = read_file(record_file_, UntrustedFolder::max_file_size).value_or("");
  const auto fields = split(record, '\0');
  for (size_t at = 1; at + 2 < fields.size(); at += 3) {
    before_[std::string(fields[at])] = {std::string(fields[0] == record_format ? fields[at + 1] : "old"),
                                        std::string(fields[at + 2])};
  }
}

bool CarriedFiles::is_new_version(const std::string& path, const std::string& version) const {
  const auto known = before_.find(path);
  return known == before_.end() || known->second.version != version;
}

bool CarriedFiles::is_current(const std::string& path, const std::string& version) {
  if (now_.contains(path)) return true;
  if (is_new_version(path, version) || before_[path].copy != change_stamp(folder_.status(path))) return false;
  now_[path] = before_[path];
  return true;
}

bool CarriedFiles::is_sandboxes(const std::string& path) const {
  const struct stat present = folder_.status(path);
  const auto known = before_.find(path);
  return present.st_mode != 0 && (known == before_.end() || known->second.copy != change_stamp(present));
}

bool CarriedFiles::has(const std::string& path) const {
  const auto below = now_.lower_bound(path + "/");
  return now_.contains(path) || (below != now_.end() && is_within(below->first, path));
}

Result<> CarriedFiles::write(const std::string& path, const std::string& version, std::string_view content,
                             mode_t mode) {
  // A parallel run may have a mount on it, which a new file would undo.
  const bool is_same =
      (folder_.status(path).st_mode & S_IRWXU) == mode && folder_.read(path, content.size()) == content;
  if (!is_same) TRY(folder_.write(path, content, mode));
  now_[path] = {version, change_stamp(folder_.status(path))};
  return {};
}

Result<> CarriedFiles::link(const std::string& path, const std::string& text) {
  if (is_current(path, text)) return {};
  const struct stat present = folder_.status(path);
  const bool is_empty = S_ISDIR(present.st_mode) ? folder_.list(path).empty() : present.st_size == 0;
  // What the sandbox made there is set aside, not lost.
  if (!is_empty && !S_ISLNK(present.st_mode) && is_sandboxes(path))
    TRY(folder_.move(path, folder_, fmt::format("{}.replaced-{}", path, present.st_ino)));
  TRY(folder_.link(path, text));
  now_[path] = {text, change_stamp(folder_.status(path))};
  return {};
}

void CarriedFiles::skip(const std::string& path, const std::string& version) {
  if (!is_sandboxes(path)) folder_.remove(path);
  now_[path] = {version, "none"};
}

void CarriedFiles::remove_stale() {
  for (const auto& [path, entry] : before_) {
    if (now_.contains(path) || entry.copy != change_stamp(folder_.status(path))) continue;
    folder_.remove(path);
    for (std::string_view above = folder_of(path);
         above.find('/') != std::string_view::npos && folder_.remove_if_empty(above);)
      above = folder_of(above);
  }
}

Result<> CarriedFiles::save() {
  if (now_ == before_) return {};
  std::string record = std::string(record_format) + '\0';
  for (const auto& [path, entry] : now_) record += path + '\0' + entry.version + '\0' + entry.copy + '\0';
  return replace_file(record_file_, record);
}

}  // namespace execgate
