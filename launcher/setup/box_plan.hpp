#pragma once

#include "launcher/setup/mount_plan.hpp"

namespace execgate {

// What a box borrows from the host is shown below this, so that it covers nothing of the image's.
constexpr std::string_view hosts_programs = "/run/host";

// How a box differs from the plain private view.
struct BoxSetup {
  std::string root;           // where the supervisor sees its files
  std::string home;           // the name of its private home
  Words variables;            // the image's
  std::string own_workspace;  // the image's working folder, where the box has no workspace on the host
  std::string folder;         // where the command starts
};

// Whether the path is one of the system's, which in a box are the image's unless the policy names them.
bool is_the_images(const FilePlan& plan, std::string_view path);

// A device on a read-only mount can still be written, and in a box or an engine no Landlock rule forbids it.
bool is_for_reading_devices(const PathGrant& grant);

// In place of the host's tools. A command that the image lacks comes from the host.
Result<> plan_box(FilePlan& plan, const SetupRequest& request, Words& command);
void adapt_to_box(PathRules& inside, const BoxSetup& box);
// `environment` has had the other steps' `changes`.
void adapt_to_box(Environment& environment, const SetupRequest& request, const EnvironmentChanges& changes);

}  // namespace execgate
