#pragma once

#include <optional>

#include "engine/base/text.hpp"

// Files that make something run outside the sandbox, with nobody asking for it. Paths are relative to the
// workspace.
namespace execgate {

constexpr std::string_view git_settings_kind = "git's settings";
constexpr std::string_view git_hook_kind = "a git hook";

// What follows the first `.git` in a path. Nothing where it has none.
std::optional<std::string_view> part_in_git_folder(std::string_view path);
// Whether a file in `.git` says where a branch or a worktree stands. `git status` changes none of those.
bool is_git_history(std::string_view part_in_git);
// Whether a folder in `.git` could hold settings or hooks.
bool may_hold_git_settings(std::string_view part_in_git);

// What kind of such file this is, as "a git hook". Empty for any other.
std::string_view self_running_kind(std::string_view path);
// Whether a folder is one of those that hold such files, so that a link in its place brings them too.
bool holds_self_running(std::string_view path);

// For a file of which only a part runs, or whose settings have names: those that differ.
// Nothing where the file is neither; empty where nothing that runs has changed.
std::optional<Words> changed_settings(std::string_view path, std::string_view before, std::string_view after);
// The paths in a repository's settings that git takes hooks or more settings from, relative to its top.
Words paths_that_git_runs(std::string_view config);

}  // namespace execgate
