#include "launcher/gates/file/special_files.hpp"

namespace execgate {
namespace {

// Whether it is a file that the user gave the command as stdin.
bool is_standard_input(const struct stat& status) {
  const auto input = status_of(STDIN_FILENO);
  return input && FileId::of(*input) == FileId::of(status) && !S_ISDIR(status.st_mode) &&
         !is_terminal(status) && (::fcntl(STDIN_FILENO, F_GETFL) & (O_ACCMODE | O_PATH)) != O_WRONLY;
}

bool is_standard_output(const struct stat& status) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    const auto output = status_of(fd);
    return output && FileId::of(*output) == FileId::of(status);
  });
}

class OpenCall {
 public:
  OpenCall(Broker& broker, CallPtr call) : broker_(broker), call_(std::move(call)) {
    const bool is_creat = call_->name() == "creat";
    const size_t path = call_->name() == "openat" ? 1 : 0;
    folder_ = path == 1 ? call_->int_arg(0) : AT_FDCWD;
    path_address_ = call_->arg(path);
    flags_ = is_creat ? O_WRONLY | O_CREAT | O_TRUNC : call_->int_arg(path + 1);
    mode_ = static_cast<mode_t>(call_->arg(is_creat ? 1 : path + 2));
  }

  Result<> run() {
    // This mode asks for neither reading nor writing, so Landlock would grant it on any file.
    if ((flags_ & O_ACCMODE) == O_ACCMODE) return system_failure("open", EACCES);
    const auto path = call_->target().read_path(path_address_);
    if (broker_.brokering() == Brokering::none && is_landlock_enough() &&
        !(path && (path->starts_with("/dev/") || path->starts_with("/proc/")))) {
      return leave_to_landlock();
    }
    if (!path) return Failure(path.error());
    if (has(O_CREAT | O_DIRECTORY)) return system_failure("open", EINVAL);
    if (has(O_CREAT | O_EXCL)) return create(*path, LastLink::keep);
    const LastLink last_link = has(O_NOFOLLOW) ? LastLink::keep : LastLink::follow;
    // Another process may make the file between the two steps.
    for (int tries = 0; tries < 8; ++tries) {
      auto file = resolve_path(call_->target(), folder_, *path, last_link);
      if (file) return open_existing(TRY(broker_.hold(std::move(*file))));
      if (file.error().code != ENOENT || !has(O_CREAT)) return Failure(file.error());
      auto made = create(*path, last_link);
      if (made || made.error().code != EEXIST) return made;
    }
    return system_failure("open", EAGAIN);
  }

 private:
  bool has(int flags) const { return (flags_ & flags) == flags; }
  bool writes() const { return (flags_ & O_ACCMODE) != O_RDONLY || has(O_TRUNC); }

  // Whatever path the kernel then finds. Landlock would let a hidden file be read, and before ABI 3 any be
  // truncated that can be read.
  bool is_landlock_enough() const {
    return (flags_ & O_ACCMODE) != O_RDONLY ||
           (!has(O_TRUNC) && broker_.brokering() != Brokering::changes_and_reads);
  }

  Result<> leave_to_landlock() {
    is_landlock_enough() ? call_->proceed() : call_->fail(EACCES);
    return {};
  }

  bool authorise(const Change& change) {
    return broker_.authorise(
        call_, change, [&broker = broker_](const CallPtr& parked) { return OpenCall(broker, parked).run(); });
  }

  Result<> give(HeldFile file) { return hand_over(broker_, call_, std::move(file), flags_); }

  Result<> open_existing(HeldFile file) {
    const mode_t type = file.status.st_mode;

    if (has(O_DIRECTORY) && !S_ISDIR(type)) return system_failure("open", ENOTDIR);
    if (S_ISLNK(type)) return system_failure("open", ELOOP);
    if (has(O_TMPFILE)) return create_unnamed(file);
    if (S_ISDIR(type) && (writes() || has(O_CREAT))) return system_failure("open", EISDIR);
    if (file.path.empty()) return give(std::move(file));
    if (is_terminal(file.status)) {
      const bool is_own = is_sandbox_terminal(file, call_->target(), broker_.services().lineages);
      return is_own ? give(std::move(file)) : leave_to_landlock();
    }
    return writes() ? open_to_write(std::move(file)) : open_to_read(std::move(file));
  }

  Result<> open_to_read(HeldFile file) {
    if (const ProtectedPath* protection = broker_.rules().hiding(file.path)) {
      // Programs that load a settings file stop where it is forbidden, but not where it is empty.
      if (protection->layer && S_ISREG(file.status.st_mode) && !broker_.is_tracked(file.path) &&
          broker_.rules().hiding(folder_of(file.path)) == nullptr) {
        return hand_over_stand_in(call_, file.status, flags_);
      }
      const std::string rule =
          protection->rule.empty() ? "" : fmt::format(" (rule \"{}\")", printable(protection->rule));
      call_->refuse(fmt::format("denied: read {}{}: {}", printable(file.path), rule, protection->reason),
                    EACCES);
      return {};
    }
    if ((!broker_.rules().may_read(file.path) && !is_standard_input(file.status) &&
         !broker_.is_own_shared_memory(file.path)) ||
        (is_within(file.path, "/proc") &&
         !may_read_process_file(file.path, call_->target(), broker_.services().lineages,
                                broker_.rules().hides_command_lines))) {
      return leave_to_landlock();
    }
    if (is_controlling_terminal_alias(file.status)) file.fd = TRY(controlling_terminal(call_->target()));
    return give(std::move(file));
  }

  Result<> open_to_write(HeldFile file) {
    if (is_within(file.path, "/proc")) {
      return may_write_process_file(file.path, call_->target()) ? give(std::move(file)) : leave_to_landlock();
    }
    if (!broker_.in_write_area(file.path) || is_controlling_terminal_alias(file.status) ||
        (is_landlock_enough() && is_standard_output(file.status))) {
      return leave_to_landlock();
    }
    return authorise({Change::Kind::content, file.path, FileId::of(file.status)}) ? give(std::move(file))
                                                                                  : Result<>();
  }

  // It changes nothing until it is given a name, so under `ask` the question waits for that.
  Result<> create_unnamed(const HeldFile& folder) {
    if (!broker_.rules().in_write_area(folder.path)) return leave_to_landlock();
    if (broker_.rules().judge_write(folder.path).decision == Decision::deny)
      return system_failure("open", EACCES);
    TRY(make(folder.fd.get(), ".", flags_));
    return {};
  }

  Result<> create(const std::string& path, LastLink last_link) {
    const HeldEntry entry = TRY(broker_.hold(TRY(resolve_entry(call_->target(), folder_, path, last_link))));
    if (entry.name.ends_with('/')) return system_failure("open", EISDIR);
    if (entry.file) return system_failure("open", EEXIST);
    if (!broker_.in_write_area(entry.path)) return leave_to_landlock();
    const bool is_scratch = broker_.admits_as_scratch(entry.path, flags_, mode_);
    if (!is_scratch && !authorise({Change::Kind::new_file, entry.path})) return {};
    const Fd file = TRY(make(entry.folder.get(), entry.name, flags_ | O_EXCL));
    if (file) broker_.note_made(entry.path, file.get());
    if (is_scratch && file) broker_.add_scratch(entry.path, FileId::of(TRY(status_of(file.get()))));
    return {};
  }

  // Answers the call, unless the name is taken.
  Result<Fd> make(int folder, const std::string& name, int flags) {
    Fd file(static_cast<int>(
        TRY(create_for(*call_, [&] { return ::openat(folder, name.c_str(), flags | O_CLOEXEC, mode_); }))));
    if (!file && errno == EEXIST) return system_failure("open");
    if (!file) return call_->fail(errno), Fd();
    // The kernel finds a free descriptor before it makes a file.
    call_->succeed_with_fd(file.get(), has(O_CLOEXEC), [&] { ::unlinkat(folder, name.c_str(), 0); });
    return file;
  }

  Broker& broker_;
  CallPtr call_;
  int folder_;
  uint64_t path_address_;
  int flags_;
  mode_t mode_;
};

}  // namespace

void serve_open_calls(Broker& broker) {
  broker.services().listener.on(Gate::file_status, tell_status_of_stand_in);
  broker.services().listener.on(Gate::file_open,
                                [&broker](const CallPtr& call) { return OpenCall(broker, call).run(); });
}

}  // namespace execgate
