#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#include <algorithm>

#include "launcher/gates/file/broker.hpp"

// Mode, owner, times, extended attributes and size: Landlock governs none of them on every kernel.
namespace execgate {
namespace {

// Makes the change on a file that is held.
using Edit = std::function<long(const HeldFile&)>;
// Reads a call's own arguments, which begin at `first`.
using ReadEdit = Result<Edit> (*)(const Call& call, size_t first);

enum class Naming { path, link, descriptor, folder_and_path };

struct AttributeCall {
  std::string_view name;
  Naming naming;
  ReadEdit read_edit;
  std::optional<size_t> flags{};
};

Result<Edit> read_mode(const Call& call, size_t first) {
  return [mode = static_cast<mode_t>(call.arg(first))](const HeldFile& file) {
    const int result = ::fchmod(file.fd.get(), mode);  // fails on O_PATH
    return result != 0 && errno == EBADF ? ::chmod(fd_link(file.fd.get()).c_str(), mode) : result;
  };
}

Result<Edit> read_owner(const Call& call, size_t first) {
  const bool is_16_bit = !call.site().has_64_bit_registers() && call.name().ends_with("chown");
  const auto id = [&](size_t index) {
    const auto narrow = static_cast<uint16_t>(call.arg(index));
    return !is_16_bit ? static_cast<uid_t>(call.arg(index)) : narrow == UINT16_MAX ? UINT32_MAX : narrow;
  };
  return [user = id(first), group = id(first + 1)](const HeldFile& file) {
    return ::fchownat(file.fd.get(), "", user, group, AT_EMPTY_PATH);
  };
}

template <typename Word>
Result<std::array<timespec, 2>> read_time_words(const Call& call, uint64_t address) {
  if (call.name() == "utime") {
    const auto seconds = TRY(call.target().read<std::array<Word, 2>>(address));
    return std::array<timespec, 2>{{{seconds[0], 0}, {seconds[1], 0}}};
  }
  const auto words = TRY(call.target().read<std::array<Word, 4>>(address));
  std::array<timespec, 2> times{{{words[0], words[1]}, {words[2], words[3]}}};
  for (timespec& time : times) {
    if (call.pointer_size() == 4) time.tv_nsec = static_cast<int32_t>(time.tv_nsec);  // the rest is padding
    if (call.name().starts_with("utimensat")) continue;
    if (time.tv_nsec < 0 || time.tv_nsec >= 1'000'000) return system_failure("time", EINVAL);
    time.tv_nsec *= 1000;
  }
  return times;
}

Result<Edit> read_times(const Call& call, size_t first) {
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (const uint64_t address = call.arg(first); address != 0) {
    const bool wide = call.site().has_64_bit_registers() || call.name() == "utimensat_time64";
    times = TRY(wide ? read_time_words<int64_t>(call, address) : read_time_words<int32_t>(call, address));
  }
  return
      [times](const HeldFile& file) { return ::utimensat(file.fd.get(), "", times.data(), AT_EMPTY_PATH); };
}

Result<Edit> read_new_attribute(const Call& call, size_t first) {
  std::string name = TRY(call.target().read_path(call.arg(first)));
  if (call.arg(first + 2) > XATTR_SIZE_MAX) return system_failure("attribute", E2BIG);
  std::string value(call.arg(first + 2), '\0');
  if (!value.empty()) TRY(call.target().read(call.arg(first + 1), value.data(), value.size()));
  return [name = std::move(name), value = std::move(value),
          flags = call.int_arg(first + 3)](const HeldFile& file) {
    return ::setxattr(fd_link(file.fd.get()).c_str(), name.c_str(), value.data(), value.size(), flags);
  };
}

Result<Edit> read_removed_attribute(const Call& call, size_t first) {
  std::string name = TRY(call.target().read_path(call.arg(first)));
  return [name = std::move(name)](const HeldFile& file) {
    return ::removexattr(fd_link(file.fd.get()).c_str(), name.c_str());
  };
}

Result<Edit> read_size(const Call& call, size_t first) {
  off_t size = call.site().has_64_bit_registers() ? static_cast<off_t>(call.arg(first)) : call.int_arg(first);
  if (call.name() == "truncate64") {
    const size_t low = call.site().arch == AUDIT_ARCH_ARM ? first + 1 : first;  // Arm aligns the pair
    size = static_cast<off_t>(call.arg(low) | call.arg(low + 1) << 32U);
  }
  return [size](const HeldFile& file) -> long {
    // truncate() would wait for the holder of a lease.
    errno = S_ISDIR(file.status.st_mode) ? EISDIR : EINVAL;
    if (!S_ISREG(file.status.st_mode)) return -1;
    const Fd opened(::open(fd_link(file.fd.get()).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    return opened ? ::ftruncate(opened.get(), size) : -1;
  };
}

Result<Edit> read_inode_flags(const Call& call, size_t first) {
  const bool extended = static_cast<uint32_t>(call.arg(first)) == FS_IOC_FSSETXATTR;
  fsxattr value{};
  TRY(call.target().read(call.arg(first + 1), &value, extended ? sizeof value : sizeof(int)));
  return [value, extended](const HeldFile& file) -> long {
    errno = ENOTTY;
    if (!S_ISREG(file.status.st_mode) && !S_ISDIR(file.status.st_mode)) return -1;
    const Fd opened(::open(fd_link(file.fd.get()).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    return opened ? ::ioctl(opened.get(), extended ? FS_IOC_FSSETXATTR : FS_IOC_SETFLAGS, &value) : -1;
  };
}

constexpr AttributeCall attribute_calls[] = {
    {"chmod", Naming::path, read_mode},
    {"fchmod", Naming::descriptor, read_mode},
    {"fchmodat", Naming::folder_and_path, read_mode},
    {"chown", Naming::path, read_owner},
    {"chown32", Naming::path, read_owner},
    {"lchown", Naming::link, read_owner},
    {"lchown32", Naming::link, read_owner},
    {"fchown", Naming::descriptor, read_owner},
    {"fchown32", Naming::descriptor, read_owner},
    {"fchownat", Naming::folder_and_path, read_owner, 4},
    {"utime", Naming::path, read_times},
    {"utimes", Naming::path, read_times},
    {"futimesat", Naming::folder_and_path, read_times},
    {"utimensat", Naming::folder_and_path, read_times, 3},
    {"utimensat_time64", Naming::folder_and_path, read_times, 3},
    {"setxattr", Naming::path, read_new_attribute},
    {"lsetxattr", Naming::link, read_new_attribute},
    {"fsetxattr", Naming::descriptor, read_new_attribute},
    {"removexattr", Naming::path, read_removed_attribute},
    {"lremovexattr", Naming::link, read_removed_attribute},
    {"fremovexattr", Naming::descriptor, read_removed_attribute},
    {"truncate", Naming::path, read_size},
    {"truncate64", Naming::path, read_size},
    {"ioctl", Naming::descriptor, read_inode_flags},
};

bool names_a_descriptor(const Call& call, const AttributeCall& form) {
  return form.naming == Naming::descriptor ||
         (form.naming == Naming::folder_and_path && form.read_edit == read_times && call.arg(1) == 0 &&
          call.int_arg(0) != AT_FDCWD);
}

Result<Fd> find_edited_file(const Call& call, const AttributeCall& form) {
  const Target& target = call.target();
  if (form.naming == Naming::path || form.naming == Naming::link) {
    return resolve_path(target, AT_FDCWD, TRY(target.read_path(call.arg(0))),
                        form.naming == Naming::link ? LastLink::keep : LastLink::follow);
  }
  const int fd = call.int_arg(0);
  if (names_a_descriptor(call, form)) {
    return fd < 0 ? system_failure("descriptor", EBADF) : target.open_descriptor(fd);
  }
  const int flags = form.flags ? call.int_arg(*form.flags) : 0;
  if ((flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) != 0) return system_failure("flags", EINVAL);
  const std::string path = TRY(target.read_path(call.arg(1)));
  if (path.empty() && (flags & AT_EMPTY_PATH) != 0) return target.open_descriptor(fd);
  return resolve_path(target, fd, path,
                      (flags & AT_SYMLINK_NOFOLLOW) != 0 ? LastLink::keep : LastLink::follow);
}

Result<> make_edit(SlowEdits& slow, const CallPtr& call, const Edit& edit, HeldFile file) {
  if (slow.wants(file.fd.get(), file.status.st_dev))
    return slow.start(call,
                      [edit, held = std::make_shared<HeldFile>(std::move(file))] { return edit(*held); });
  TRY(answer_with(*call, [&] { return edit(file); }));
  return {};
}

Result<> edit_attribute(Broker& broker, const AttributeCall& form, const CallPtr& call) {
  const size_t first = form.naming == Naming::folder_and_path ? 2 : 1;
  const Edit edit = TRY(form.read_edit(*call, first));
  if (auto written = names_a_descriptor(*call, form) ? broker.hold_written(call->target(), call->int_arg(0))
                                                     : std::nullopt) {
    return make_edit(broker.slow_edits(), call, edit, std::move(*written));
  }
  HeldFile file = TRY(broker.hold(TRY(find_edited_file(*call, form))));
  if (form.read_edit == read_times && call->arg(first) == 0 && S_ISCHR(file.status.st_mode)) {
    call->succeed();  // `touch /dev/null` means nothing, and scripts do it
    return {};
  }
  // There is no path to ask about until such a file is given one.
  const bool is_unnamed =
      file.path.empty() ||
      (file.status.st_nlink == 0 && broker.rules().judge_write(file.path).decision != Decision::deny);
  const auto again = [&broker, &form](const CallPtr& parked) { return edit_attribute(broker, form, parked); };
  if (is_unnamed ||
      broker.authorise(call, {Change::Kind::content, file.path, FileId::of(file.status)}, again)) {
    return make_edit(broker.slow_edits(), call, edit, std::move(file));
  }
  return {};
}

}  // namespace

void serve_attribute_calls(Broker& broker) {
  broker.services().listener.on(Gate::file_attribute, [&broker](const CallPtr& call) -> Result<> {
    const auto* form = std::ranges::find(attribute_calls, call->name(), &AttributeCall::name);
    if (form == std::end(attribute_calls)) return fail("no gate serves it");
    return edit_attribute(broker, *form, call);
  });
}

}  // namespace execgate
