#include "launcher/state/policy_sources.hpp"

#include <sys/statvfs.h>

#include "engine/base/json_document.hpp"
#include "launcher/base/host_ids.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"

namespace execgate {
namespace {

Failure unreadable(const std::string& path, int code) {
  if (code == EFBIG) return fail("{}: too large: the limit is 16 MiB", printable(path));
  return system_failure("cannot read the policy " + printable(path), code);
}

// A FIFO in a policy's place must not hang the start, yet a pipe with a writer is read to its end.
Result<Fd> open_policy(const std::string& path) {
  auto file = open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) return unreadable(path, file.error().code);
  TRY(checked(fcntl(file->get(), F_SETFL, 0), "fcntl"));
  return file;
}

Result<std::string> read_text(const Fd& file, const std::string& path) {
  auto text = read_all(file.get(), JsonDocument::max_bytes);
  if (!text) return unreadable(path, text.error().code);
  return text;
}

// A dangling link is there: the policy that it should lead to must not vanish without a word.
Result<bool> is_there(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR) return false;
  return unreadable(path, errno);
}

Result<> require_only_root_writes(const std::string& path, bool sticky_will_do) {
  struct stat status{};
  struct statvfs mount{};
  if (host_stat(path.c_str(), &status) != 0) return unreadable(path, errno);
  const bool shared =
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && !(sticky_will_do && (status.st_mode & S_ISVTX) != 0);
  if (status.st_uid == 0 && !shared) return {};
  // Kubernetes mounts a ConfigMap read-only with the mode 0777.
  if (statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0) return {};
  return fail(
      "the organisation's policy is refused: others than root can write {0}. As root: chown root {0} && "
      "chmod go-w {0}",
      shell_quoted(path));
}

// Once no one else can change a file or any folder above it, nothing can be swapped in after the check.
Result<std::string> protected_path(const std::string& path) {
  const auto real = real_path(path);
  if (!real) return unreadable(path, real.error().code);
  TRY(require_only_root_writes(*real, false));
  for (std::string_view folder = *real; folder != "/";) {
    folder = folder_of(folder);
    TRY(require_only_root_writes(std::string(folder), true));
  }
  return *real;
}

Result<Words> organisation_paths() {
  const std::string folder(Places::organisation), single = folder + "/policy.json",
                                                  drop_ins = folder + "/policy.d";
  Words paths;
  if (!TRY(is_there(folder))) return paths;
  TRY(protected_path(folder));
  if (TRY(is_there(single))) paths.push_back(single);
  if (!TRY(is_there(drop_ins))) return paths;
  Words names = TRY(list_folder(TRY(protected_path(drop_ins))));
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (name.ends_with(".json") && !name.starts_with('.'))
      paths.push_back(fmt::format("{}/{}", drop_ins, name));
  }
  return paths;
}

}  // namespace

Result<PolicySnapshot> read_policy_file(const std::string& path) {
  const Fd file = TRY(open_policy(path));
  std::string text = TRY(read_text(file, path));
  PolicySnapshot snapshot{path, "", std::move(text)};
  if (!path.starts_with('/')) snapshot.path = TRY(real_path(".")) + "/" + path;
  const struct stat status = TRY(status_of(file.get()));
  if (S_ISREG(status.st_mode) && status.st_nlink > 0) snapshot.real_path = TRY(path_of(file.get()));
  // Such a name means another file to every process.
  const bool is_descriptor =
      path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/");
  if (is_descriptor && !snapshot.real_path.empty()) snapshot.path = snapshot.real_path;
  return snapshot;
}

Result<std::string> read_regular_file(const std::string& path) {
  const Fd file = TRY(open_policy(path));
  if (!S_ISREG(TRY(status_of(file.get())).st_mode)) return fail("{} is no regular file", printable(path));
  return read_text(file, path);
}

Result<std::vector<PolicyFile>> read_organisation_layer() {
  std::vector<PolicyFile> files;
  for (const std::string& path : TRY(organisation_paths())) {
    const Fd file = TRY(open_policy(TRY(protected_path(path))));
    files.push_back(TRY(parse_policy(path, TRY(read_text(file, path)), Layer::organisation)));
  }
  return files;
}

std::string organisation_stamp() {
  std::string stamp;
  const auto add = [&](const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return false;
    stamp += change_stamp(status) + "\n";
    return true;
  };
  const std::string folder(Places::organisation);
  if (!add(folder)) return stamp;
  add(folder + "/policy.json");
  if (const std::string drop_ins = folder + "/policy.d"; add(drop_ins)) {
    for (const std::string& name : list_folder(drop_ins).value_or(Words{})) add(path_in(drop_ins, name));
  }
  return stamp;
}

std::string machine_policy_path(const Places& places) {
  return places.config + "/policy.json";
}

Result<std::optional<PolicyFile>> read_machine_layer(const Places& places) {
  const std::string path = machine_policy_path(places);
  if (!TRY(is_there(path))) return std::nullopt;
  const Fd file = TRY(open_policy(path));
  return TRY(parse_policy(path, TRY(read_text(file, path)), Layer::machine));
}

}  // namespace execgate
