#pragma once

#include <map>
#include <set>

#include "engine/files/path_rules.hpp"
#include "launcher/base/io.hpp"
#include "launcher/gates/file/guarded_mounts.hpp"
#include "launcher/gates/file/slow_edits.hpp"
#include "launcher/gates/file/written_files.hpp"
#include "launcher/gates/gate_services.hpp"
#include "launcher/kernel/path_resolver.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// A file that a call names. It is held open, so it is the same file when it is judged and when it is changed.
struct HeldFile {
  Fd fd;  // O_PATH, as a rule
  struct stat status;
  std::string path;  // empty for what lies in no folder: a pipe, a socket, a memfd
};

// The same for a name in a folder.
struct HeldEntry {
  Fd folder;
  std::string name;            // with the caller's trailing slash
  std::string path;            // empty for "." and "..", which no call can make or remove
  std::optional<FileId> file;  // what has the name now
};

struct Change {
  enum class Kind {
    content,   // or attributes, or a new folder
    name,      // is removed, or given to a file
    new_file,  // a name that may be an editor's draft of another
  };
  Kind kind;
  std::string path;
  std::optional<FileId> file{};
};

// What the handlers of trapped file calls share: they hold the file, authorise the change, and then make it.
class Broker {
 public:
  // `hosts_streams` are the host's files that the private view reaches through its standard streams.
  Broker(const GateServices& services, const SandboxDescription& sandbox, const View& view,
         std::set<FileId> hosts_streams);
  Broker(const Broker&) = delete;
  ~Broker();

  const GateServices& services() const { return services_; }
  const PathRules& rules() const { return rules_; }
  SlowEdits& slow_edits() { return slow_edits_; }
  void note_mounts() {
    if (brokering_ != Brokering::none) guarded_mounts_.note(sandbox_, view_);
  }
  Brokering brokering() const { return brokering_; }
  bool is_tracked(const std::string& hidden_file) const {
    return sandbox_.tracked_hidden_files.contains(hidden_file);
  }

  // On a host, /dev/shm is the user's other programs' too. The sandbox has the free names, and the files that
  // it made.
  bool is_own_shared_memory(const std::string& path) const;
  void note_made(const std::string& path, int file);
  bool in_write_area(const std::string& path) const {
    return rules_.in_write_area(path) || is_own_shared_memory(path);
  }

  Result<HeldFile> hold(Fd file) const;
  Result<HeldEntry> hold(FolderEntry entry) const;
  // Empty, with errno set, where it fails.
  Fd reopen(const HeldFile& file, int flags) const;
  // The file behind a descriptor, without its path, where it is known to be writable.
  std::optional<HeldFile> hold_written(const Target& caller, int fd);

  // True where the change may be made now. Otherwise the call is refused, or parked: once its question is
  // approved, `again` judges the call anew, since what it names may have changed meanwhile.
  bool authorise(const CallPtr& call, const Change& change, const Listener::Handler& again);

  // Under `ask`, a file from mkstemp() raises no question until it is renamed, and goes if it never is.
  bool admits_as_scratch(const std::string& path, int flags, mode_t mode) const;
  void add_scratch(const std::string& path, FileId file) { scratch_[path] = file; }
  void forget_scratch(const std::string& path) { scratch_.erase(path); }

 private:
  std::optional<FileId> file_at(const std::string& path) const;
  std::string as_rules_spell_it(std::string path) const;
  bool is_approved(const Change& change) const;

  GateServices services_;
  const SandboxDescription& sandbox_;
  const PathRules& rules_;
  const View& view_;
  std::set<FileId> hosts_streams_;
  std::set<FileId> own_shared_memory_;
  Brokering brokering_;
  // Known by inode too, for their hard links. Held, so that the numbers are not reused.
  std::map<FileId, std::pair<Fd, std::string>> protected_files_;
  Fd own_descriptors_{
      ::open("/proc/self/fd", O_PATH | O_CLOEXEC)};  // spares each call two walks through /proc
  GuardedMounts guarded_mounts_;
  WrittenFiles written_files_;
  SlowEdits slow_edits_{services_.loop};
  std::set<std::string> reported_;  // paths that a report-only file would have stopped, each recorded once
  bool all_approved_ = false;
  std::set<std::string> approved_;
  std::map<std::string, FileId> scratch_;
};

// Runs a system call with the caller's ids, and gives the caller its result. True where it succeeded.
Result<bool> answer_with(Call& call, const std::function<long()>& system_call);
// The same with the caller's umask too, giving the system call's own result: -1 with errno set on failure.
Result<long> create_for(const Call& call, const std::function<long()>& system_call);

// Each registers handlers that keep a reference to `broker`.
void serve_attribute_calls(Broker& broker);
void serve_entry_calls(Broker& broker);
void serve_open_calls(Broker& broker);

}  // namespace execgate
