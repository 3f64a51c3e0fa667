#pragma once

#include <span>
#include <string_view>

namespace execgate {

// A group of commands that are hard to undo. The `balanced` preset and snapshots both go by these.
struct RiskyCommands {
  enum class Harm {
    single_files,  // too common to ask about, but worth a snapshot where the agent itself runs it
    workspace,
    local_data,  // outside the workspace
    other_people,
  };
  Harm harm;
  std::string_view title;
  std::string_view patterns;  // with commas between them
};

std::span<const RiskyCommands> risky_commands();

// What tools make again by themselves. Each is a list of globs for a name, with a space between them.
struct Rebuildable {
  std::string_view always;
  std::string_view if_ignored;  // some projects keep their sources under these names
  std::string_view markers;     // a file that says as much as being ignored does
};

const Rebuildable& rebuildable_names();

}  // namespace execgate
