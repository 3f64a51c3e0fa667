#pragma once

#include "launcher/setup/file_plan.hpp"

namespace execgate {

// Warns of the `hide` entries that match nothing, and of hidden files that git tracks. Gives the latter,
// which must not read as empty: git would take that for an edit.
std::set<std::string> review_hidden_files(FilePlan& plan);
// The symbolic links that a pattern matches now.
Words links_matching(const ProtectedPath& hidden);

}  // namespace execgate
