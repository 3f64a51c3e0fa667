#pragma once

#include <map>

#include "launcher/setup/untrusted_folder.hpp"

namespace execgate {

// The copies and links that a start puts into a private home. A record of them, out of the sandbox's reach,
// spares the next start the unchanged ones, and tells it what the user has deleted.
class CarriedFiles {
 public:
  CarriedFiles(const UntrustedFolder& folder, std::string record_file);

  // `version` stands for all that a copy is made from. Where it is current, this keeps it.
  bool is_current(const std::string& path, const std::string& version);
  bool is_new_version(const std::string& path, const std::string& version) const;
  // Whether the sandbox made or changed what is there.
  bool is_sandboxes(const std::string& path) const;
  // Whether this start has put it there, or something below it.
  bool has(const std::string& path) const;

  Result<> write(const std::string& path, const std::string& version, std::string_view content,
                 mode_t mode = 0600);
  // Changes a copy that this start has made or kept.
  Result<> amend(const std::string& path, std::string_view content) {
    return write(path, now_[path].version, content);
  }
  Result<> link(const std::string& path, const std::string& text);
  // Records that a version was passed over.
  void skip(const std::string& path, const std::string& version);

  // Removes what only an earlier start wanted, unless the sandbox has changed it since.
  void remove_stale();
  Result<> save();

 private:
  struct Entry {
    std::string version;
    std::string copy;  // its change stamp
    bool operator==(const Entry&) const = default;
  };

  const UntrustedFolder& folder_;
  std::string record_file_;
  std::map<std::string, Entry> before_;
  std::map<std::string, Entry> now_;
};

}  // namespace execgate
