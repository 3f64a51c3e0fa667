#pragma once

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// A file name that stands for a path, the same in every release.
std::string name_for_path(const std::string& path);

// A list of texts in the state folder, as {"version": 1, "subject": ..., "items": [...]}. Texts may hold any
// bytes but NUL. Writers hold the lock on its folder. A missing file is an empty list.
Result<Words> read_stored_list(const std::string& path);
// `subject` tells a person who reads the file what it is about.
std::string stored_list_text(std::string_view subject, const Words& items);

}  // namespace execgate
