#include <dirent.h>
#include <sys/sendfile.h>

#include "engine/data/home_places.hpp"
#include "launcher/setup/home_setup.hpp"

// pnpm, uv and Bun install a package as hard links into their store, so a write in the workspace would change
// it for every project of the user's.
namespace execgate {
namespace {

constexpr int max_project_depth = 4;
constexpr int max_package_depth = 64;
constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

Result<> for_each_entry(int folder,
                        const std::function<Result<>(const char* name, unsigned char type)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::fdopendir(::openat(folder, ".", folder_flags)),
                                                    ::closedir);
  while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..")
      TRY(visit(entry->d_name, entry->d_type));
  }
  return {};
}

Result<> replace_by_copy(int folder, const char* name) {
  const Fd original = TRY(open_file(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0, folder));
  const struct stat status = TRY(status_of(original.get()));
  const std::string draft = ".execgate-copy";
  ::unlinkat(folder, draft.c_str(), 0);
  const Fd copy = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600, folder));
  ssize_t count = 0;
  while ((count = ::sendfile(copy.get(), original.get(), nullptr, 1 << 30)) > 0) {
  }
  const timespec times[] = {status.st_atim, status.st_mtim};
  if (count == 0 && ::fchmod(copy.get(), status.st_mode & ACCESSPERMS) == 0 &&
      ::futimens(copy.get(), times) == 0 && ::renameat(folder, draft.c_str(), folder, name) == 0)
    return {};
  const int cause = errno;
  ::unlinkat(folder, draft.c_str(), 0);
  return system_failure(printable(name), cause);
}

class LinkBreaker {
 public:
  explicit LinkBreaker(std::string_view record) : record_(record) {}

  Result<> search(int folder, int depth) {
    return for_each_entry(folder, [&](const char* name, unsigned char type) -> Result<> {
      const std::string_view text = name;
      if ((type != DT_DIR && type != DT_UNKNOWN) || text == ".git") return {};
      const Fd inner(::openat(folder, name, folder_flags));
      if (!inner) return {};
      if (text == "node_modules" || ::faccessat(inner.get(), "pyvenv.cfg", F_OK, 0) == 0)
        return separate_once(inner.get());
      const bool is_cache =
          ::faccessat(inner.get(), "CACHEDIR.TAG", F_OK, 0) == 0 && text != ".tox" && text != ".nox";
      return depth < max_project_depth && !is_cache ? search(inner.get(), depth + 1) : Result<>();
    });
  }

  std::string new_record;

 private:
  // An install changes the folder that holds the packages, or a file that lists them.
  static std::string stamp_of_installation(int top) {
    Words marks{".", ".pnpm", ".modules.yaml", ".bun"};
    for (const std::string& name : list_folder(fd_link(top) + "/lib").value_or(Words{}))
      marks.push_back("lib/" + name + "/site-packages");
    std::string stamp;
    for (const std::string& mark : marks) {
      if (struct stat status{}; ::fstatat(top, mark.c_str(), &status, 0) == 0)
        stamp += change_stamp(status) + " ";
    }
    return stamp + "\n";
  }

  Result<> separate_once(int top) {
    if (record_.find(stamp_of_installation(top)) == std::string_view::npos) TRY(separate(top, 0));
    new_record += stamp_of_installation(top);
    return {};
  }

  Result<> separate(int folder, int depth) {
    return for_each_entry(folder, [&](const char* name, unsigned char type) -> Result<> {
      struct stat status{};
      if (type == DT_LNK || ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
      if (S_ISDIR(status.st_mode) && depth < max_package_depth)
        return separate(Fd(::openat(folder, name, folder_flags)).get(), depth + 1);
      if (!S_ISREG(status.st_mode) || status.st_nlink < 2 || status.st_uid != ::geteuid()) return {};
      if (++copied_ == 2000)
        report(
            "giving the workspace's packages files of their own, so that the sandbox cannot change your "
            "package store");
      const auto copied = replace_by_copy(folder, name);
      if (copied) return {};
      return system_failure(printable(path_in(path_of(folder).value_or(""), name)), copied.error().code);
    });
  }

  std::string_view record_;
  size_t copied_ = 0;
};

}  // namespace

Result<> unlink_from_stores(const HomeSetup& home) {
  const auto needs_protection = [&](std::string_view store) {
    const std::string path = home.place(store).users;
    return ::access(path.c_str(), F_OK) == 0 && !home.is_writable(locate(path).real);
  };
  const std::string& workspace = home.request.loaded.workspace;
  // On another file system than the home folder's, pnpm keeps a store at that one's top.
  const bool may_have_links = ::access(path_in(workspace, "node_modules/.pnpm").c_str(), F_OK) == 0 ||
                              std::ranges::any_of(home_places::linking_stores, needs_protection);
  if (!may_have_links || home.plan.rules.file_write.decision == Decision::deny) return {};
  const std::string record_file = home.records + "/unlinked";
  const std::string record = read_plain_file(record_file).value_or("");
  LinkBreaker breaker(record);
  if (const auto done = breaker.search(TRY(open_file(workspace, folder_flags)).get(), 1); !done)
    return fail("cannot separate the workspace's packages from your package store: {}", done.error().message);
  return breaker.new_record == record ? Result<>() : replace_file(record_file, breaker.new_record);
}

}  // namespace execgate
