#include "launcher/base/tree_walk.hpp"

#include <deque>
#include <memory>

#include "launcher/base/location.hpp"

namespace execgate {

bool walk_tree(const std::string& folder,
               const std::function<Walk(const std::string& path, unsigned char type)>& visit) {
  bool whole = true;
  for (std::deque<std::string> folders{folder}; !folders.empty(); folders.pop_front()) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folders.front().c_str()), ::closedir);
    whole &= listing != nullptr;
    while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
      const std::string_view name = entry->d_name;
      if (name == "." || name == "..") continue;
      std::string path = path_in(folders.front(), name);
      struct stat status{};
      const bool asks = entry->d_type == DT_UNKNOWN && ::lstat(path.c_str(), &status) == 0;
      const unsigned char type = asks ? IFTODT(status.st_mode) : entry->d_type;
      const Walk next = visit(path, type);
      if (next == Walk::stop) return false;
      if (next == Walk::go_on && type == DT_DIR) folders.push_back(std::move(path));
    }
  }
  return whole;
}

}  // namespace execgate
