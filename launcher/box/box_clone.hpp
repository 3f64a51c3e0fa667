#pragma once

#include "launcher/box/box_record.hpp"

// The private clone of `--clone`. Its settings are the sandbox's, so once it is made, git only fetches from
// it.
namespace execgate {

// The top of the repository that holds the folder.
Result<std::string> find_repository(const std::string& folder);
// Also adds it to the source as the remote `box-NAME`.
Result<> make_clone(const BoxRecord& box);
void remove_clones_remote(const BoxRecord& box);
// What the clone has and its source lacks; empty where nothing. `scratch` is a folder.
std::string work_only_in_clone(const BoxRecord& box, const std::string& scratch);

}  // namespace execgate
