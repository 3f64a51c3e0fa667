#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// One step in making the private view.
struct Mount {
  enum class Kind : char {
    bind,         // `source` is a path on the host; a link is shown as a link
    pin,          // binds a folder to itself, so that it cannot be renamed
    tmpfs,        // `source` is its mode
    closed_file,  // cannot be opened
    file,         // `source` is its content
    overlay,      // `source` is the lower, upper and work folders, with a NUL between
    proc,
    devpts,
    mqueue,
    // These two are made in place, and not mounted.
    folder,
    link,  // `source` is its text
  };

  Kind kind;
  std::string target;
  std::string source{};
  bool writable = false;
  bool makes_target = false;  // it lies in a folder that is not the user's
  Words keeps{};              // in a running view: mounts below the target, which move onto this one

  bool shows_host() const { return kind == Kind::bind && source == target; }
};

}  // namespace execgate
