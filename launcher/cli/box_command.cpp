#include <sys/file.h>

#include "launcher/base/io.hpp"
#include "launcher/box/box_lifecycle.hpp"
#include "launcher/cli/confirmation.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {
namespace {

Result<int> run_box_create(const Arguments& arguments) {
  if (arguments.has("--no-workspace") && (arguments.has("--clone") || arguments.has("--workspace")))
    return fail("--no-workspace goes with neither --clone nor --workspace");
  const Places places = TRY(Places::find());
  if (TRY(load_policy({}, {}, places)).policy.forbids_boxes)
    return fail(R"(no box is made: the policy says "boxes": "deny")");
  const std::string_view kind = arguments.has("--no-workspace") ? BoxRecord::none
                                : arguments.has("--clone")      ? BoxRecord::clone
                                                                : BoxRecord::mounted;
  const BoxRecord box = TRY(create_box({.name = arguments.one("NAME"),
                                        .image = arguments.one("--image"),
                                        .kind = std::string(kind),
                                        .workspace = arguments.one("--workspace")},
                                       places));
  fmt::print("Made the box {0}. Use it with: execgate run --box {0} -- COMMAND\n", box.name);
  if (kind == BoxRecord::clone) fmt::print("Get its commits with: git fetch box-{}\n", box.name);
  return 0;
}

Result<int> run_box_ls(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  Words objects;
  std::vector<std::array<std::string, 4>> rows{{"NAME", "STATE", "IMAGE", "WORKSPACE"}};
  for (const std::string& name : BoxRecord::names(places)) {
    const auto box = BoxRecord::load(places, name);
    if (!box) {
      report(box.error().message);
      continue;
    }
    const bool runs = !TRY(BoxPlaces::of(places, name)).lock(LOCK_EX);
    const bool has_workspace = box->kind != BoxRecord::none;
    objects.push_back(fmt::format(R"({{"name":{},"image":{},"running":{},"kind":{},"workspace":{}}})",
                                  json_string(name), json_string(box->image), runs, json_string(box->kind),
                                  has_workspace ? json_string(box->workspace) : "null"));
    rows.push_back({name, runs ? "running" : "stopped", printable(box->image),
                    has_workspace ? printable(box->workspace) : "none"});
    if (box->kind == BoxRecord::clone) rows.back()[3] += ", a clone of " + printable(box->source);
  }
  if (arguments.has("--json")) return fmt::print("[{}]\n", join(objects, ",")), 0;
  const auto width = [&](size_t column) {
    return std::ranges::max(rows, {}, [&](const auto& row) { return row[column].size(); })[column].size();
  };
  for (const auto& row : rows)
    fmt::print("{:{}}  {:7}  {:{}}  {}\n", row[0], width(0), row[1], row[2], width(2), row[3]);
  return 0;
}

Result<int> run_box_rm(const Arguments& arguments) {
  const std::string name = arguments.one("NAME");
  const std::function ask = [&](const std::string& work) -> Result<> {
    if (confirm(fmt::format("Only the box {} has {}. Discard that?", name, work))) return {};
    return fail("the box {} is kept, since only it has {}. --yes discards that", name, work);
  };
  TRY(remove_box(name, TRY(Places::find()), arguments.has("--yes") ? nullptr : ask));
  return 0;
}

}  // namespace

Subcommand box_command() {
  const Option name{"NAME", "", "The box's name", Option::Count::required};
  return {
      .name = "box",
      .summary = "Manage boxes: an image's files, with sudo, that last between runs",
      .children = {{"create",
                    "Make a box from an image",
                    {name,
                     {"--image", "IMAGE", "An image that podman has or can pull", Option::Count::required},
                     {"--workspace", "DIR", "The box's workspace (default: the current folder)"},
                     {"--clone", "", "Give it a private clone of the workspace's repository"},
                     {"--no-workspace", "",
                      "Give it no folder of the host's; it works in the image's working folder"}},
                    run_box_create},
                   {"ls", "List the boxes", {{"--json", "", "Print a JSON list"}}, run_box_ls},
                   {"rm",
                    "Remove a box and all that was installed in it; a mounted workspace stays",
                    {name, {"--yes", "", "Do not ask before discarding work that only the box has"}},
                    run_box_rm}}};
}

}  // namespace execgate
