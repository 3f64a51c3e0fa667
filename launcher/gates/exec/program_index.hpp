#pragma once

#include <map>
#include <set>

#include "engine/base/environment.hpp"
#include "launcher/kernel/view.hpp"

namespace execgate {

// Tells one state of a file from the next.
struct FileStamp {
  FileId id;
  off_t size = 0;
  std::pair<time_t, long> changed{};
  static FileStamp of(const struct stat& status) {
    return {FileId::of(status), status.st_size, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
  }
  bool operator==(const FileStamp&) const = default;
};

// The programs that rules name, as they were installed when the run started.
class ProgramIndex {
 public:
  // `view` is where they are installed, and must outlive the index.
  ProgramIndex(const View& view, const Environment& environment, const Words& watched, const Words& allowed,
               std::string workspace);
  // For the rules of a later policy. A program that has changed since the start is not taken for installed.
  void add(const Words& watched, const Words& allowed);

  // The watched names of an open file: those that it is, or is a byte-for-byte copy of.
  Result<Words> names_of(int file, const FileStamp& stamp) const;
  bool could_be_a_copy(const FileStamp& stamp) const;
  Words watched_paths() const;
  const View& view() const { return *view_; }

  // Where the starting PATH finds `name`, if it is this file and neither has changed since the start.
  std::optional<std::string> unchanged_on_path(std::string_view name, const FileStamp& stamp) const;
  // The real paths of the project's own folders of programs that held this very file as `name` at the start.
  Words project_folders_with(std::string_view name, const FileStamp& stamp) const;
  bool predates_start(const FileStamp& stamp) const { return stamp.changed < start_; }

 private:
  void add_folder(const std::string& folder, bool on_path, const std::set<std::string>& names,
                  const std::set<std::string>& watched);
  void add_project_folder(const std::string& folder, const Words& names);
  bool is_as_at_start(const std::string& path, const FileStamp& stamp) const;
  void watch(const std::string& name, const std::string& path, const FileStamp& stamp);

  struct Watched {
    std::string name;
    std::string path;
    FileId id;
  };
  struct Found {
    std::string path;
    FileStamp stamp;
  };
  const View* view_;
  std::string workspace_;
  bool has_started_ = false;
  Words path_folders_;
  std::pair<time_t, long> start_;
  std::multimap<off_t, Watched> watched_by_size_;
  std::map<std::string, Found, std::less<>> first_on_path_;
  std::multimap<std::string, Found, std::less<>> in_project_;  // with the path of its folder
};

}  // namespace execgate
