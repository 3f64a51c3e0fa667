#include "launcher/box/box_lifecycle.hpp"

#include <sys/file.h>
#include <sys/wait.h>

#include <algorithm>

#include "engine/base/json_document.hpp"
#include "launcher/base/location.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/base/tree_walk.hpp"
#include "launcher/box/box_account.hpp"
#include "launcher/box/box_clone.hpp"
#include "launcher/box/podman.hpp"
#include "launcher/box/subordinate_ids.hpp"

namespace execgate {
namespace {

// In a child, since podman cannot be run from the box's namespace. The child reports its own error.
bool with_box_files(const BoxPlaces& place, const std::string& container,
                    const std::function<Result<bool>(const std::string& root)>& task) {
  const pid_t child = ::fork();
  if (child == 0) {
    const auto root = enter_box_files(place, container);
    const Result<bool> done = root ? task(*root) : Failure(root.error());
    if (!done) report(done.error().message);
    ::_exit(done.value_or(false) ? 0 : 1);
  }
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

Result<> choose_workspace(BoxRecord& box, const BoxPlaces& place, const Places& places) {
  const std::string files = locate(place.files).real;
  if (box.kind == BoxRecord::none) return box.workspace = files + "/empty", Result<>();
  const bool was_named = !box.workspace.empty();
  box.workspace = TRY(find_workspace(box.workspace));
  if (box.kind == BoxRecord::clone) {
    box.source = TRY(find_repository(box.workspace));
    box.workspace = path_in(files, base_name(box.source));
  } else if (box.workspace == "/" || (!was_named && is_within(locate(places.home).real, box.workspace))) {
    return fail(
        "{} would open the whole home folder to the box. Start in a project's folder, or pass --workspace",
        shell_quoted(box.workspace));
  }
  return {};
}

Result<> read_image_settings(BoxRecord& box, const Places& places) {
  const std::string text =
      TRY(run_podman({"container", "inspect", "--format", "{{json .Config}}", box.container}));
  const JsonDocument settings = TRY(JsonDocument::parse("podman inspect", text));
  if (const JsonValue* variables = settings.root.find("Env")) {
    for (const JsonValue& variable : variables->items) box.variables.push_back(variable.text);
  }
  if (box.kind != BoxRecord::none) return {};
  const JsonValue* folder = settings.root.find("WorkingDir");
  for (const std::string_view name : split(folder != nullptr ? std::string_view(folder->text) : "", '/')) {
    if (name != "." && name != "..") box.folder.append("/").append(name);
  }
  // A run mounts others over these.
  const auto covers_it = [&](const std::string& mount) { return is_within(box.folder, mount); };
  if (box.folder.empty() ||
      std::ranges::any_of(Words{"/tmp", "/var/tmp", "/run", "/dev", places.home}, covers_it))
    box.folder = "/workspace";
  return {};
}

std::string pod_of(const std::string& container) {
  return container + "-pod";
}

Result<> fill_box(BoxRecord& box, const BoxPlaces& place, const Places& places) {
  // The container is never started, so outside a pod `podman system prune` would take it for waste.
  TRY(run_podman({"pod", "create", "--name", pod_of(box.container), "--infra=false", "--share="}));
  // The host's proxies and variables are not for the sandbox to see.
  Words creation = TRY(podmans_id_options());
  creation.insert(creation.begin(), {"create", "--name", box.container, "--pod", pod_of(box.container)});
  creation.insert(creation.end(),
                  {"--network=none", "--http-proxy=false", "--env-host=false", "--image-volume=ignore",
                   "--entrypoint=sleep", "--", box.image, "infinity"});
  TRY(run_podman(creation, true));
  TRY(read_image_settings(box, places));
  const Account user{account_of(::geteuid()).value_or(Account{"user"}).name, ::geteuid(), ::getegid(),
                     places.home};
  const auto prepare = [&](const std::string& root) -> Result<bool> {
    return TRY(add_box_account(root, user, box.folder)), true;
  };
  if (!with_box_files(place, box.container, prepare)) return fail("the box {} was not made", box.name);
  if (box.kind != BoxRecord::mounted) TRY(make_folders(box.workspace));
  if (box.kind == BoxRecord::clone) TRY(make_clone(box));
  box.created = std::time(nullptr);
  return box.save(places);
}

// The record goes last, so that a removal that was cut short can be repeated.
Result<> remove_parts(const std::string& container, const BoxPlaces& place, const Places& places) {
  TRY(run_podman({"pod", "rm", "--force", "--ignore", pod_of(container)}));
  Words removal{"unshare", "rm", "-rf", "--", place.files, path_in(places.engines(), place.home)};
  for (const char* folder : {"homes", "records"})
    removal.push_back(fmt::format("{}/{}/{}", places.sandbox, folder, place.home));
  TRY(run_podman(removal));
  return {};
}

// Those in dot folders are tools' own.
std::string repository_in_home(const BoxPlaces& place, const Places& places) {
  const std::string home = fmt::format("{}/homes/{}", places.sandbox, place.home);
  std::string found;
  walk_tree(home, [&](const std::string& path, unsigned char /*type*/) {
    if (base_name(path) != ".git") return base_name(path).starts_with('.') ? Walk::skip : Walk::go_on;
    found = "the repository ~" + printable(folder_of(path).substr(home.size()));
    return Walk::stop;
  });
  return found;
}

std::string work_only_in(const BoxRecord& box, const BoxPlaces& place, const Places& places) {
  if (std::string repository = repository_in_home(place, places); !repository.empty()) return repository;
  if (box.kind == BoxRecord::clone) return work_only_in_clone(box, place.state);
  if (box.kind == BoxRecord::mounted) return "";
  const auto is_untouched = [&](const std::string& root) -> Result<bool> {
    const auto record = TRY(status_of(TRY(open_file(place.state + "/box.json", O_PATH)).get()));
    const auto is_older = [&](const std::string& path, unsigned char /*type*/) {
      struct stat status{};
      return ::lstat(path.c_str(), &status) == 0 &&
                     std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) <=
                         std::pair(record.st_mtim.tv_sec, record.st_mtim.tv_nsec)
                 ? Walk::go_on
                 : Walk::stop;
    };
    return is_older(root + box.folder, DT_DIR) == Walk::go_on && walk_tree(root + box.folder, is_older);
  };
  return with_box_files(place, box.container, is_untouched) ? ""
                                                            : "the changes in " + shell_quoted(box.folder);
}

// A user may have several state folders, and has one podman.
std::string container_name(const BoxPlaces& place) {
  return fmt::format("execgate-{}-{:08x}", place.name, std::hash<std::string>{}(place.state) & UINT32_MAX);
}

}  // namespace

Result<BoxRecord> create_box(BoxRecord box, const Places& places) {
  const BoxPlaces place = TRY(BoxPlaces::of(places, box.name));
  TRY(find_podman());
  TRY(choose_workspace(box, place, places));
  if (json_string(box.workspace + box.source).find("\uFFFD") != std::string::npos)
    return fail("the workspace's path must be UTF-8");
  TRY(make_folders(place.state));
  if (std::ranges::count(BoxRecord::names(places), box.name) > 0)
    return fail("there is a box {0} already; `execgate box rm {0}` removes it", box.name);
  const Fd lock = TRY(place.lock(LOCK_EX));
  box.container = container_name(place);
  // It is there from the first step, so one that is found was left by a `create` that was killed.
  const std::string mark = place.state + "/root";
  if (::access(mark.c_str(), F_OK) == 0) TRY(remove_parts(box.container, place, places));
  TRY(make_folders(mark));
  const auto filled = fill_box(box, place, places);
  if (filled) return box;
  if (remove_parts(box.container, place, places)) remove_tree(AT_FDCWD, place.state);
  return Failure(filled.error());
}

Result<> remove_box(const std::string& name, const Places& places,
                    const std::function<Result<>(const std::string& work)>& confirm) {
  const BoxPlaces place = TRY(BoxPlaces::of(places, name));
  const Fd lock = TRY(place.lock(LOCK_EX));
  const BoxRecord box = TRY(BoxRecord::load(places, name));
  TRY(find_podman());
  if (const std::string work = confirm ? work_only_in(box, place, places) : ""; !work.empty())
    TRY(confirm(work));
  if (box.kind == BoxRecord::clone) remove_clones_remote(box);
  TRY(remove_parts(box.container, place, places));
  remove_tree(AT_FDCWD, place.state);
  return {};
}

}  // namespace execgate
