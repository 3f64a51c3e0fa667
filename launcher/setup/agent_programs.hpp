#pragma once

#include "launcher/setup/home_setup.hpp"

namespace execgate {

bool is_program_or_script(const std::string& path);
// The lists of rules beside a script that it names, if they hold no secret. A guard without them lets all
// pass.
Words data_files_of(const std::string& script);

// Grants a program or script that the user's settings name, with what it needs. `follows_folder_flag` is for
// the folder after `--directory`. False where the path is anything else, such as a server's data.
bool grant_named_program(HomeSetup& home, const std::string& path, bool follows_folder_flag);

// Grants the instruction files that a skills store links to, and those in the folders above the workspace.
void grant_linked_skills(HomeSetup& home, const std::string& store);
Words grant_instructions_above(HomeSetup& home, const Words& names);

}  // namespace execgate
