#include "launcher/box/box_account.hpp"

#include <linux/openat2.h>

#include <algorithm>
#include <array>

#include "launcher/base/location.hpp"

namespace execgate {
namespace {

// An image is not trusted: its links lead nowhere outside it.
class ImageFiles {
 public:
  explicit ImageFiles(Fd root) : root_(std::move(root)) {}

  Fd open(const std::string& path, int flags) const {
    return open_resolving(root_.get(), path, flags, RESOLVE_IN_ROOT);
  }

  Result<Fd> make_folder(const std::string& path) const {
    if (Fd folder = open(path, O_RDONLY | O_DIRECTORY)) return folder;
    const Fd parent = TRY(make_folder(std::string(folder_of(path))));
    const std::string name(base_name(path));
    TRY(checked(::mkdirat(parent.get(), name.c_str(), 0), printable(path)));
    Fd made = TRY(open_file(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0, parent.get()));
    TRY(give_to_root(made, 0755));
    return made;
  }

  // Adds the line, in place of those that `replaces` picks. `mode` is for a new file.
  template <typename Picks>
  Result<> put_line(const std::string& path, const std::string& line, mode_t mode,
                    const Picks& replaces) const {
    Fd file = open(path, O_RDWR | O_NONBLOCK);
    if (!file) {
      const Fd folder = TRY(make_folder(std::string(folder_of(path))));
      file = TRY(open_file(std::string(base_name(path)), O_RDWR | O_CREAT | O_EXCL, 0, folder.get()));
      TRY(give_to_root(file, mode));
    }
    const std::string old = TRY(read_all(file.get(), 16 << 20));
    std::string text;
    for (const std::string_view each : split(old, '\n')) {
      if (!replaces(split(each, ':'))) text.append(each).append("\n");
    }
    TRY(checked(::ftruncate(file.get(), 0), path));
    ::lseek(file.get(), 0, SEEK_SET);
    return write_all(file.get(), line.empty() ? text : text + line + "\n");
  }

  static Result<> give_to_root(const Fd& file, mode_t mode) {
    TRY(checked(::fchown(file.get(), 0, 0), "chown"));
    return checked(::fchmod(file.get(), mode), "chmod");
  }

 private:
  Fd root_;
};

// A copy of this program: see small_sudo.hpp. It lies where the real one, once installed, replaces it.
Result<> add_small_sudo(const ImageFiles& image, const Account& user) {
  const Fd file =
      TRY(open_file("sudo", O_WRONLY | O_CREAT | O_EXCL, 0, TRY(image.make_folder("/usr/bin")).get()));
  TRY(write_all(file.get(), TRY(read_file("/proc/self/exe", 1U << 30U))));
  TRY(checked(::fchown(file.get(), 0, user.gid), "chown"));
  return checked(::fchmod(file.get(), S_ISUID | 0750U), "chmod");
}

}  // namespace

Result<> add_box_account(const std::string& root, const Account& user, const std::string& folder) {
  const ImageFiles image(TRY(open_file(root, O_PATH | O_DIRECTORY)));
  TRY(ImageFiles::give_to_root(TRY(image.make_folder("/")), 0755));
  const auto is_same = [&](std::string id) {
    return [&user, id = std::move(id)](const std::vector<std::string_view>& fields) {
      return (!fields.empty() && fields[0] == user.name) || (fields.size() > 2 && fields[2] == id);
    };
  };
  const char* shell = image.open("/bin/bash", O_PATH) ? "/bin/bash" : "/bin/sh";
  TRY(image.put_line("/etc/passwd",
                     fmt::format("{}:x:{}:{}::{}:{}", user.name, user.uid, user.gid, user.home, shell), 0644,
                     is_same(std::to_string(user.uid))));
  // A group of the image's with the same number stays, since packages ask for it by name.
  TRY(image.put_line("/etc/group", fmt::format("{}:x:{}:", user.name, user.gid), 0644, is_same("")));
  TRY(image.put_line("/etc/shadow", user.name + ":*:1::::::", 0600, is_same("")));
  TRY(image.put_line("/etc/sudoers.d/execgate",
                     fmt::format("Defaults env_keep += \"SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "
                                 "GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS\"\n#{} ALL=(ALL:ALL) NOPASSWD: ALL",
                                 user.uid),
                     0440, [](const auto& /*fields*/) { return true; }));
  // An engine mounts its own over these.
  TRY(image.make_folder("/etc/alternatives"));
  for (const char* path : {"/etc/subuid", "/etc/subgid"}) TRY(image.put_line(path, "", 0644, is_same("")));
  if (!folder.empty())
    TRY(checked(::fchown(TRY(image.make_folder(folder)).get(), user.uid, user.gid), "chown"));
  const auto has_sudo = [&](const char* each) {
    return image.open(path_in(each, "sudo"), O_PATH).get() >= 0;
  };
  return std::ranges::any_of(std::array{"/usr/bin", "/bin", "/usr/local/bin"}, has_sudo)
             ? Result<>()
             : add_small_sudo(image, user);
}

}  // namespace execgate
