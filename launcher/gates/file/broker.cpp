#include "launcher/gates/file/broker.hpp"

#include <linux/magic.h>
#include <strings.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "engine/files/temporary_names.hpp"
#include "engine/wire/url.hpp"
#include "launcher/base/location.hpp"

namespace execgate {
namespace {

std::optional<FileId> file_named(const std::string& path, int folder) {
  struct stat status{};
  if (::fstatat(folder, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return FileId::of(status);
}

// With each name as its folder lists it.
std::string as_stored(const View& view, const std::string& path) {
  if (path == "/") return path;
  const std::string folder = as_stored(view, std::string(folder_of(path)));
  const std::string name(base_name(path));
  const Fd opened = view.open(folder, O_PATH).value_or(Fd());
  const Words names =
      file_named(name, opened.get()) ? list_folder(fd_link(opened.get())).value_or(Words{}) : Words{};
  const auto stored =
      std::ranges::find_if(names, [&](const auto& each) { return equal_but_for_case(each, name); });
  return path_in(folder, stored == names.end() || std::ranges::count(names, name) > 0 ? name : *stored);
}

bool is_second_proc_mount(const HeldFile& file) {
  struct statfs system{};
  return major(file.status.st_dev) == 0 && !is_within(file.path, "/proc") &&
         (::fstatfs(file.fd.get(), &system) != 0 || system.f_type == PROC_SUPER_MAGIC);
}

}  // namespace

Broker::Broker(const GateServices& services, const SandboxDescription& sandbox, const View& view,
               std::set<FileId> hosts_streams)
    : services_(services),
      sandbox_(sandbox),
      rules_(sandbox.files),
      view_(view),
      hosts_streams_(std::move(hosts_streams)),
      brokering_(rules_.brokering()) {
  if (brokering_ == Brokering::none) return;
  note_mounts();
  for (const ProtectedPath& protection : rules_.protected_paths) {
    Fd file = open_without_links(protection.path);
    const auto status = status_of(file.get());
    if (status && S_ISREG(status->st_mode) && status->st_nlink > 1) {
      protected_files_[FileId::of(*status)] = {std::move(file), protection.path};
    }
  }
}

Broker::~Broker() {
  for (const auto& [path, file] : scratch_) {
    const auto folder = view_.open(std::string(folder_of(path)), O_PATH);
    const std::string name(base_name(path));
    if (folder && file_named(name, folder->get()) == file) ::unlinkat(folder->get(), name.c_str(), 0);
  }
}

std::optional<FileId> Broker::file_at(const std::string& path) const {
  const auto status = view_.status(path, O_NOFOLLOW);
  return status ? std::optional(FileId::of(*status)) : std::nullopt;
}

bool Broker::is_own_shared_memory(const std::string& path) const {
  if (sandbox_.machine != Machine::host || folder_of(path) != "/dev/shm" || rules_.hiding(path) != nullptr)
    return false;
  const auto file = file_at(path);
  return !file || own_shared_memory_.contains(*file);
}

void Broker::note_made(const std::string& path, int file) {
  if (folder_of(path) != "/dev/shm") return;
  if (const auto status = status_of(file)) own_shared_memory_.insert(FileId::of(*status));
}

// On a file system that ignores case, ".ENV" is ".env".
std::string Broker::as_rules_spell_it(std::string path) const {
  if (brokering_ == Brokering::none) return path;
  for (const ProtectedPath& protection : rules_.protected_paths) {
    const size_t length = std::min(path.size(), protection.path.size());
    if (path.compare(0, length, protection.path, 0, length) == 0 ||
        ::strncasecmp(path.c_str(), protection.path.c_str(), length) != 0) {
      continue;
    }
    const std::string spelling = protection.path.substr(0, length);
    const auto file = file_at(spelling);
    if (file && file == file_at(path.substr(0, length))) path.replace(0, length, spelling);
  }
  for (const ProtectedPath& protection : rules_.protected_paths) {
    if (!protection.matches_but_for_case(path) || protection.covers(path)) continue;
    if (std::string stored = as_stored(view_, path); protection.covers(stored)) return stored;
  }
  return path;
}

Result<HeldFile> Broker::hold(Fd file) const {
  const struct stat status = TRY(status_of(file.get()));
  std::string path = TRY(read_link(std::to_string(file.get()), own_descriptors_.get()));
  if (!path.starts_with('/') || (status.st_nlink == 0 && path.starts_with("/memfd:"))) {
    return HeldFile{std::move(file), status, ""};
  }
  constexpr std::string_view deleted = " (deleted)";
  if (path.ends_with(deleted) && file_at(path) != FileId::of(status))
    path.resize(path.size() - deleted.size());
  TRY(guarded_mounts_.check(file.get(), path));
  if (const auto known = protected_files_.find(FileId::of(status)); known != protected_files_.end()) {
    path = known->second.second;
  }
  // Its path on the host would pass for one in a folder of the sandbox's own.
  if (hosts_streams_.contains(FileId::of(status)) && rules_.is_private(path)) path.insert(0, "/host");
  HeldFile held{std::move(file), status, as_rules_spell_it(std::move(path))};
  if (brokering_ != Brokering::none && is_second_proc_mount(held)) return system_failure(held.path, EACCES);
  return held;
}

Fd Broker::reopen(const HeldFile& file, int flags) const {
  return Fd(::openat(own_descriptors_.get(), std::to_string(file.fd.get()).c_str(), flags | O_CLOEXEC, 0));
}

Result<HeldEntry> Broker::hold(FolderEntry entry) const {
  HeldFile folder = TRY(hold(std::move(entry.folder)));
  if (!S_ISDIR(folder.status.st_mode)) return system_failure(entry.name, ENOTDIR);
  const auto file = file_named(entry.name, folder.fd.get());
  const bool is_name = entry.name != "." && entry.name != "..";
  return HeldEntry{std::move(folder.fd), entry.name + (entry.trailing_slash ? "/" : ""),
                   is_name ? as_rules_spell_it(path_in(folder.path, entry.name)) : "", file};
}

std::optional<HeldFile> Broker::hold_written(const Target& caller, int fd) {
  auto copy = written_files_.find(caller, fd);
  return copy ? std::optional(HeldFile{std::move(copy->fd), copy->status, ""}) : std::nullopt;
}

bool Broker::is_approved(const Change& change) const {
  const auto scratch = scratch_.find(change.path);
  return all_approved_ || approved_.contains(change.path) ||
         (scratch != scratch_.end() && scratch->second == change.file);
}

bool Broker::authorise(const CallPtr& call, const Change& change, const Listener::Handler& again) {
  if (is_own_shared_memory(change.path)) return true;
  const auto judge = [&](const PathRules& rules) {
    return change.kind == Change::Kind::content ? rules.judge_write(change.path)
                                                : rules.judge_replacement(change.path);
  };
  Ruling ruling = judge(rules_);
  if (ruling.decision == Decision::ask && is_approved(change)) return true;
  if (rules_.if_enforced) ruling.note_report(judge(*rules_.if_enforced));
  if (ruling.decision == Decision::allow && (!ruling.would_be || reported_.contains(change.path)))
    return true;

  Action action{ActionKind::file_write, change.path, call->target().process(),
                services_.lineages.of(call->target())};
  if (ruling.decision == Decision::allow) {
    const Verdict verdict = services_.arbiter.record(action, ruling);
    verdict.allowed ? void(reported_.insert(change.path)) : call->refuse(verdict.refusal);
    return verdict.allowed;
  }
  if (ruling.decision == Decision::ask && change.kind == Change::Kind::new_file) {
    const auto saved = file_being_saved(change.path);
    if (saved && approved_.contains(*saved)) {
      const Verdict verdict =
          services_.arbiter.record(action, {Decision::allow, Basis::grant, ruling.rule, ruling.layer});
      if (verdict.allowed) approved_.insert(change.path);
      if (!verdict.allowed) call->refuse(verdict.refusal);
      return verdict.allowed;
    }
    if (saved && rules_.judge_write(*saved).decision == Decision::ask) action.target = *saved;
  }
  auto on_approved = [this, call, again, path = action.target](const Verdict& verdict) {
    approved_.insert(path);
    all_approved_ = all_approved_ || verdict.scope == Scope::run;
    return again(call);
  };
  services_.arbiter.settle(call, std::move(action), std::move(ruling), std::move(on_approved));
  return false;
}

bool Broker::admits_as_scratch(const std::string& path, int flags, mode_t mode) const {
  return (flags & O_EXCL) != 0 && is_scratch_file(base_name(path), mode & ALLPERMS) &&
         !is_approved({Change::Kind::new_file, path}) &&
         rules_.judge_replacement(path).decision == Decision::ask;
}

Result<bool> answer_with(Call& call, const std::function<long()>& system_call) {
  if (!call.is_waiting()) return system_failure("the caller", ESRCH);
  const ActingAs acting = TRY(call.target().act_as());
  const bool succeeded = system_call() >= 0;
  // Not returned as an error, since an EPERM of the kernel's is no refusal of execgate's.
  succeeded ? call.succeed() : call.fail(errno);
  return succeeded;
}

Result<long> create_for(const Call& call, const std::function<long()>& system_call) {
  const mode_t theirs = TRY(call.target().status())->umask;
  if (!call.is_waiting()) return system_failure("the caller", ESRCH);
  long result = -1;
  int code = 0;
  {
    const ActingAs acting = TRY(call.target().act_as());
    const mode_t ours = ::umask(theirs);
    result = system_call();
    code = errno;
    ::umask(ours);
  }
  errno = code;
  return result;
}

}  // namespace execgate
