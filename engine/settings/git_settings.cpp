#include "engine/settings/git_settings.hpp"

#include <algorithm>

#include "engine/secrets/secret_spotting.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

// Another program's section may hold a login under any name.
constexpr std::string_view shared_sections =
    "absorb add advice alias am apply author blame branch checkout clean clone color column commit "
    "commitgraph committer core delta diff difftool feature fetch filter format fsck gc git-town gitflow gpg "
    "grep help hook hooks i18n index init interactive lfs log mailmap maintenance merge mergetool notes pack "
    "pager pretty protocol pull push rebase remote repack rerere revert safe sequence splitindex ssh "
    "stash status submodule tag trailer transfer url versionsort worktree";
constexpr std::string_view shared_settings =
    "user.name user.email user.signingkey user.useconfigonly http.postbuffer http.version http.sslcainfo "
    "http.sslcapath http.sslverify http.lowspeedlimit http.lowspeedtime";
constexpr std::string_view file_settings =
    "core.excludesfile core.attributesfile core.hookspath commit.template init.templatedir mailmap.file "
    "blame.ignorerevsfile gpg.allowedsignersfile gpg.revocationfile http.sslcainfo http.sslcapath";

bool is_listed(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ' '), name) > 0;
}

std::string full_name(const GitSetting& setting) {
  return setting.section + "." + setting.key;
}

bool leads_to_ssh(const GitSetting& setting) {
  const std::string& base = setting.subsection;
  return setting.section == "url" &&
         (base.find("ssh://") != std::string::npos ||
          (base.find("://") == std::string::npos && base.find(':') != std::string::npos));
}

}  // namespace

std::optional<GitSetting> shareable_git_setting(GitSetting setting, bool has_ssh_agent) {
  const std::string name = full_name(setting);
  if (redacted(setting.subsection, TextKind::variable) != setting.subsection) return std::nullopt;
  if (!is_listed(shared_settings, name) && !is_git_include(setting)) {
    if (!is_listed(shared_sections, setting.section)) return std::nullopt;
    if (setting.section != "alias" && name != "trailer.key" && is_named_secret(setting.key, setting.value))
      return std::nullopt;
  }
  // A signing program of a password manager cannot reach it. ssh-keygen asks the ssh agent.
  if (is_listed("core.askpass core.gitproxy gpg.program", name)) return std::nullopt;
  if (!has_ssh_agent && (name == "core.sshcommand" || leads_to_ssh(setting))) return std::nullopt;
  setting.value = redacted(setting.value, TextKind::command);
  return setting;
}

bool is_git_include(const GitSetting& setting) {
  return (setting.section == "include" || setting.section == "includeif") && setting.key == "path";
}

bool names_git_file(const GitSetting& setting) {
  return is_listed(file_settings, full_name(setting));
}

bool turns_signing_on(const GitSetting& setting) {
  return (setting.key == "gpgsign" || setting.key == "forcesignannotated") &&
         !is_listed("false no off 0", ascii_lower(setting.value));
}

}  // namespace execgate
