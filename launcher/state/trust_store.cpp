#include "launcher/state/trust_store.hpp"

#include <sys/file.h>

#include "engine/base/json_document.hpp"
#include "launcher/base/io.hpp"
#include "launcher/state/stored_list.hpp"

namespace execgate {
namespace {

constexpr std::string_view accepted_header = "// execgate trust record, version 1\n";

}  // namespace

Result<TrustStore> TrustStore::open(const std::string& folder) {
  TRY(make_folders(folder));
  TrustStore store(folder, TRY(lock_folder(folder)));
  store.names_ = TRY(list_folder(folder));
  return store;
}

Words TrustStore::known_paths() const {
  Words paths;
  for (const std::string& name : names_) {
    if (!name.ends_with(".path")) continue;
    if (auto path = read_link(place_of(name))) paths.push_back(std::move(*path));
  }
  return paths;
}

Words TrustStore::marks_of(const std::string& path) const {
  Words marks;
  std::ranges::copy_if(
      names_, std::back_inserter(marks),
      [start = name_for_path(path) + ".run-"](const auto& name) { return name.starts_with(start); });
  return marks;
}

Result<std::optional<std::string>> TrustStore::accepted(const std::string& path) const {
  auto text = read_file(place_of(name_for_path(path) + ".accepted"),
                        JsonDocument::max_bytes + accepted_header.size());
  if (!text && text.error().code != ENOENT) return Failure(text.error());
  if (!text || !text->starts_with(accepted_header)) return std::nullopt;
  return text->substr(accepted_header.size());
}

Result<> TrustStore::accept(const std::string& path, std::string_view text) {
  const std::string name = name_for_path(path);
  if (symlink(path.c_str(), place_of(name + ".path").c_str()) != 0 && errno != EEXIST)
    return system_failure(printable(folder_));
  if (TRY(accepted(path)) != text) {
    // Not replace_file: the start cannot wait for the disk, and a torn record only costs a `policy trust`.
    const std::string draft = place_of("draft");
    const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    TRY(write_all(file.get(), std::string(accepted_header).append(text)));
    TRY(checked(rename(draft.c_str(), place_of(name + ".accepted").c_str()), printable(draft)));
  }
  for (const std::string& mark : marks_of(path)) {
    Fd file = TRY(open_file(place_of(mark), O_RDWR));
    if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) unmark({mark, std::move(file)});
  }
  return {};
}

void TrustStore::forget(const std::string& path) {
  for (const char* ending : {".accepted", ".path"}) unlink(place_of(name_for_path(path) + ending).c_str());
}

Result<TrustStore::Mark> TrustStore::mark(const std::string& path) {
  std::string place = place_of(name_for_path(path) + ".run-XXXXXX");
  Fd file = TRY(owned(mkostemp(place.data(), O_CLOEXEC), printable(folder_)));
  TRY(checked(flock(file.get(), LOCK_EX), printable(place)));
  return Mark{names_.emplace_back(base_name(place)), std::move(file)};
}

void TrustStore::unmark(const Mark& mark) {
  unlink(place_of(mark.name).c_str());
  std::erase(names_, mark.name);
}

}  // namespace execgate
