#pragma once

#include <dirent.h>

#include <functional>
#include <string>

namespace execgate {

enum class Walk { go_on, skip, stop };  // `skip` does not enter a folder

// Visits what lies below a folder, the nearest first, with its DT_ type. It follows no link, and passes over
// what it cannot list. False where it was stopped, or did that.
bool walk_tree(const std::string& folder,
               const std::function<Walk(const std::string& path, unsigned char type)>& visit);

}  // namespace execgate
