#pragma once

#include <optional>

#include "engine/base/result.hpp"

namespace execgate {

enum class LastLink { follow, keep };

// Follows a path as the kernel does, a name at a time. A subclass keeps the place that has been reached.
class PathWalker {
 public:
  struct LastName {
    std::string name;  // "." where the path is "/"
    bool trailing_slash = false;
  };

  virtual ~PathWalker() = default;
  // Ends in the folder that holds the last name, which need not exist.
  Result<LastName> walk(std::string_view path, LastLink last_link);

 private:
  virtual Result<> go_to_root() = 0;
  // Nothing where the name is no link.
  virtual Result<std::optional<std::string>> link_named(const std::string& name) = 0;
  virtual Result<> enter(const std::string& name) = 0;
};

}  // namespace execgate
