#include <cstdio>

#include "launcher/base/tree_walk.hpp"
#include "launcher/gates/file/broker.hpp"

// Calls that make, remove and move names. They are trapped only where Landlock lets the sandbox do none of
// them, so a call that is left to the kernel fails.
namespace execgate {
namespace {

class EntryCall {
 public:
  EntryCall(Broker& broker, CallPtr call)
      : broker_(broker),
        call_(std::move(call)),
        has_folders_(call_->name().find("at") != std::string_view::npos) {}

  Result<> run() {
    const std::string_view name = call_->name();
    // Then it is held only for the sake of /dev/shm, and Landlock judges the rest.
    if (broker_.brokering() == Brokering::none &&
        !call_->target().read_path(call_->arg(has_folders_ ? 1 : 0)).value_or("").starts_with("/dev/shm/")) {
      call_->proceed();
      return {};
    }
    if (name.starts_with("mkdir")) return make_folder();
    if (name.starts_with("mknod")) return make_node();
    if (name.starts_with("symlink")) return make_symbolic_link();
    if (name.starts_with("link")) return make_hard_link();
    return name.starts_with("rename") ? rename() : remove();
  }

 private:
  // The arguments are taken in order.
  uint64_t take() { return call_->arg(next_++); }
  int take_folder() { return has_folders_ ? static_cast<int>(take()) : AT_FDCWD; }
  unsigned take_flags_of(std::string_view name) {
    return call_->name() == name ? static_cast<unsigned>(take()) : 0;
  }
  Result<std::string> take_path() { return call_->target().read_path(take()); }
  Result<HeldEntry> take_entry() {
    const int folder = take_folder();
    return broker_.hold(TRY(resolve_entry(call_->target(), folder, TRY(take_path()), LastLink::keep)));
  }
  // A call that must fail anyway raises no question.
  Result<HeldEntry> take_new_entry() {
    HeldEntry entry = TRY(take_entry());
    if (entry.file) return system_failure(entry.name, EEXIST);
    return entry;
  }
  Result<HeldEntry> take_existing_entry() {
    HeldEntry entry = TRY(take_entry());
    if (!entry.file) return system_failure(entry.name, ENOENT);
    return entry;
  }

  bool authorise(std::initializer_list<Change> changes) {
    if (!std::ranges::all_of(changes, [&](const Change& change) {
          return !change.path.empty() && broker_.in_write_area(change.path);
        })) {
      call_->proceed();
      return false;
    }
    const auto again = [&broker = broker_](const CallPtr& parked) { return EntryCall(broker, parked).run(); };
    return std::ranges::all_of(changes,
                               [&](const Change& change) { return broker_.authorise(call_, change, again); });
  }

  Result<> create(const std::function<long()>& system_call) {
    TRY(create_for(*call_, system_call)) == 0 ? call_->succeed() : call_->fail(errno);
    return {};
  }

  Result<> make_folder() {
    const HeldEntry entry = TRY(take_new_entry());
    const auto mode = static_cast<mode_t>(take());
    if (!authorise({{Change::Kind::content, entry.path}})) return {};
    return create([&] { return ::mkdirat(entry.folder.get(), entry.name.c_str(), mode); });
  }

  Result<> make_node() {
    const HeldEntry entry = TRY(take_new_entry());
    const auto mode = static_cast<mode_t>(take());
    if (S_ISCHR(mode) || S_ISBLK(mode)) return system_failure("device files cannot be made", EPERM);
    if (!authorise({{Change::Kind::name, entry.path}})) return {};
    return create([&] { return ::mknodat(entry.folder.get(), entry.name.c_str(), mode, 0); });
  }

  Result<> make_symbolic_link() {
    const std::string text = TRY(take_path());
    const HeldEntry entry = TRY(take_new_entry());
    if (!authorise({{Change::Kind::name, entry.path}})) return {};
    TRY(answer_with(*call_,
                    [&] { return ::symlinkat(text.c_str(), entry.folder.get(), entry.name.c_str()); }));
    return {};
  }

  Result<> make_hard_link() {
    const int folder = take_folder();
    const std::string path = TRY(take_path());
    const HeldEntry entry = TRY(take_new_entry());
    const unsigned flags = take_flags_of("linkat");
    if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_FOLLOW)) != 0) return system_failure("flags", EINVAL);
    const LastLink last_link = (flags & AT_SYMLINK_FOLLOW) != 0 ? LastLink::follow : LastLink::keep;
    const HeldFile file =
        TRY(broker_.hold(TRY(path.empty() && (flags & AT_EMPTY_PATH) != 0
                                 ? call_->target().open_descriptor(folder)
                                 : resolve_path(call_->target(), folder, path, last_link))));
    // The new name is a way to write the file, so the file itself must be writable.
    if (!broker_.in_write_area(file.path)) return system_failure(path, EXDEV);
    const Change source{Change::Kind::content, file.path, FileId::of(file.status)};
    const Change destination{Change::Kind::new_file, entry.path};
    if (!(file.status.st_nlink == 0 ? authorise({destination}) : authorise({source, destination}))) return {};
    TRY(answer_with(*call_, [&] {
      return ::linkat(AT_FDCWD, fd_link(file.fd.get()).c_str(), entry.folder.get(), entry.name.c_str(),
                      AT_SYMLINK_FOLLOW);
    }));
    return {};
  }

  Result<> remove() {
    const HeldEntry entry = TRY(take_existing_entry());
    const int flags = call_->name() == "rmdir" ? AT_REMOVEDIR : static_cast<int>(take_flags_of("unlinkat"));
    if (!authorise({{Change::Kind::name, entry.path, entry.file}})) return {};
    if (TRY(answer_with(*call_, [&] { return ::unlinkat(entry.folder.get(), entry.name.c_str(), flags); }))) {
      broker_.forget_scratch(entry.path);
    }
    return {};
  }

  // A pattern that hides a file need not match it once its folder has moved. What cannot be listed may hold
  // one.
  bool reveals_hidden_files(const HeldEntry& from, const HeldEntry& to) const {
    const PathRules& rules = broker_.rules();
    const auto is_around = [&](const ProtectedPath& hidden) {
      return !hidden.pattern.empty() && is_within(from.path, hidden.path);
    };
    if (std::ranges::none_of(rules.protected_paths, is_around)) return false;
    const Fd folder(
        ::openat(from.folder.get(), from.name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    const std::string top = fd_link(folder.get());
    return folder && !walk_tree(top, [&](const std::string& path, unsigned char /*type*/) {
             const std::string rest = path.substr(top.size());
             return rules.hiding(from.path + rest) != nullptr && rules.hiding(to.path + rest) == nullptr
                        ? Walk::stop
                        : Walk::go_on;
           });
  }

  Result<> rename() {
    const HeldEntry from = TRY(take_existing_entry());
    const HeldEntry to = TRY(take_entry());
    const unsigned flags = take_flags_of("renameat2");
    if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) != 0) return system_failure("flags", EINVAL);
    if (flags == RENAME_NOREPLACE && to.file) return system_failure(to.name, EEXIST);
    if (reveals_hidden_files(from, to) || (flags == RENAME_EXCHANGE && reveals_hidden_files(to, from)))
      return fail("{} holds a file that the policy hides", shell_quoted(from.path));
    // The destination goes without its file, so that nothing takes a scratch file's name unasked.
    const Change source{Change::Kind::name, from.path, flags == RENAME_EXCHANGE ? std::nullopt : from.file};
    if (!authorise({source, {to.file ? Change::Kind::name : Change::Kind::new_file, to.path}})) return {};
    if (TRY(answer_with(*call_, [&] {
          return ::renameat2(from.folder.get(), from.name.c_str(), to.folder.get(), to.name.c_str(), flags);
        }))) {
      broker_.forget_scratch(from.path);
    }
    return {};
  }

  Broker& broker_;
  CallPtr call_;
  bool has_folders_;
  size_t next_ = 0;
};

}  // namespace

void serve_entry_calls(Broker& broker) {
  broker.services().listener.on(Gate::file_entry,
                                [&broker](const CallPtr& call) { return EntryCall(broker, call).run(); });
}

}  // namespace execgate
