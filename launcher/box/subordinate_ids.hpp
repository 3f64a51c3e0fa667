#pragma once

#include <ctime>

#include "engine/base/text.hpp"
#include "engine/files/path_rules.hpp"
#include "launcher/base/fd.hpp"
#include "launcher/state/accounts.hpp"

// A box and an engine have many users. To read their processes and files, the supervisor moves to a user
// namespace in which its own ids stay as they are, and the user's subordinate ids stand for all the others.
namespace execgate {

// An error that names the package or setting that is missing.
Result<> check_subordinate_ids();

// The caller must have one thread. It gains every capability there, and loses its supplementary groups.
Result<> enter_subordinate_ids();
// The same below the user namespace of a process of podman's.
Result<> enter_subordinate_ids_below(const Fd& podmans_namespace);
// For a container with those ids. They say what `--userns=keep-id` does, which podman refuses in a pod.
Result<Words> podmans_id_options();

// Gives the user what the other users made below `folder` since then, where the rules let them write.
void hand_back_files(const std::string& folder, time_t since, const PathRules& rules);

}  // namespace execgate
