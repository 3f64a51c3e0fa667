#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/git_settings.hpp"
#include "engine/settings/settings_filter.hpp"
#include "engine/wire/url.hpp"
#include "launcher/setup/agent_programs.hpp"
#include "launcher/setup/git_access.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

constexpr int max_included_files = 64;

// Gives the path of a key's public half, if there is one.
std::string grant_public_key(HomeSetup& home, std::string_view key) {
  std::string path = home.expand_home(key) + (key.ends_with(".pub") ? "" : ".pub");
  const std::string source = path.starts_with('/') ? home.source(path) : "";
  if (!source.ends_with(".pub")) return "";
  home.plan.grant_reading(path);
  return path;
}

class SshSettingsCopier {
 public:
  explicit SshSettingsCopier(HomeSetup& home) : home_(home) {}

  // With its includes in place.
  std::string shareable_part(const std::string& path, std::string block = "Match all\n") {
    const std::string source = home_.source(path);
    if (source.empty() || ++files_ > max_included_files) return "";
    const auto settings =
        parse_settings(SettingsFormat::spaced, read_plain_file(source, Links::refuse).value_or(""));
    if (!settings) report_not_carried(path, settings.error());
    if (!settings) return "";
    std::string text;
    for (const SettingsNode& setting : settings->items) {
      const std::string key = ascii_lower(setting.key);
      const std::string line = fmt::format("{} {}\n", setting.key, redacted(setting.text, TextKind::command));
      if (key == "host" || key == "match") block = line;
      if (key == "include") {
        if (!home_.is_writable(source)) text += included(setting.text, block);
      } else if (!key.starts_with("control") && setting.text.find("sshpass") == std::string::npos) {
        text += line;
      }
      if (key == "identityfile" && !home_.is_writable(source))
        grant_public_key(home_, unquoted(setting.text));
    }
    return text;
  }

 private:
  std::string included(std::string_view patterns, const std::string& block) {
    std::string text;
    for (const std::string_view pattern : split(patterns, ' ')) {
      for (const std::string& path :
           paths_matching(path_in(home_.plan.home + "/.ssh", home_.expand_home(unquoted(pattern)))))
        text += shareable_part(path, block) + block;
    }
    return text;
  }

  HomeSetup& home_;
  int files_ = 0;
};

// Gives the settings file, as the sandbox sees it.
Result<std::string> carry_ssh_settings(HomeSetup& home) {
  const HomePlace place = home.file_place(".ssh/config");
  if (place.own.empty()) return "";
  const std::string folder(folder_of(place.users));
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    if (name.ends_with(".pub")) grant_public_key(home, path_in(folder, name));
    if (name == "known_hosts") home.plan.grant_reading(path_in(folder, name));
  }
  TRY(home.files.write(place.own, "copy",
                       "UpdateHostKeys no\n" + SshSettingsCopier(home).shareable_part(place.users)));
  return home.inside(place.own);
}

class GitSettingsCopier {
 public:
  GitSettingsCopier(HomeSetup& home, bool has_agent) : home_(home), has_agent_(has_agent) {}

  Result<std::string> shareable_part(const std::string& path) {
    const std::string source = home_.source(path);
    if (source.empty() || ++files_ > max_included_files) return "";
    const auto original = decode_text(read_plain_file(source, Links::refuse).value_or(""));
    if (!original) report_not_carried(path, original.error());
    std::string text;
    for (const GitSetting& given : parse_git_config(original.value_or(""))) {
      auto setting = shareable_git_setting(given, has_agent_);
      if (!setting || (home_.is_writable(source) && is_git_include(*setting))) continue;
      if (!home_.is_writable(source)) TRY(follow_paths(*setting, path));
      signs |= turns_signing_on(*setting);
      signs_with_ssh |= setting->section == "gpg" && setting->key == "format" && setting->value == "ssh";
      text += format_git_setting(*setting);
    }
    return text;
  }

  bool signs = false;
  bool signs_with_ssh = false;

 private:
  Result<> follow_paths(GitSetting& setting, const std::string& path) {
    const std::string named = home_.expand_home(setting.value);
    if (is_git_include(setting)) {
      const std::string own = fmt::format(".config/git/included/{}", ++includes_);
      TRY(home_.files.write(own, "copy", TRY(shareable_part(path_in(folder_of(path), named)))));
      setting.value = home_.inside(own);
      // The copy lies elsewhere, and under the shared view so does `~`.
      for (const auto& [start, folder] :
           {std::pair(":~/", home_.plan.home), {":./", std::string(folder_of(path))}}) {
        if (const size_t at = setting.subsection.find(start);
            at != std::string::npos && setting.subsection.starts_with("\"gitdir"))
          setting.subsection.replace(at + 1, 1, folder);
      }
    } else if (names_git_file(setting) && named.starts_with('/')) {
      home_.plan.grant_reading(named);
      // git skips a hook whose link leads nowhere.
      for (const std::string& hook :
           setting.key == "hookspath" ? list_folder(named).value_or(Words{}) : Words{})
        grant_named_program(home_, path_in(named, hook), false);
    } else if (setting.key == "signingkey" && has_agent_) {
      if (std::string key = grant_public_key(home_, setting.value); !key.empty())
        setting.value = std::move(key);
    }
    return {};
  }

  HomeSetup& home_;
  bool has_agent_;
  int files_ = 0;
  int includes_ = 0;
};

}  // namespace

Result<> carry_git_settings(HomeSetup& home) {
  const bool has_agent = has_ssh_agent(home.request.loaded.policy, home.request.environment);
  const std::string ssh_settings = has_agent ? TRY(carry_ssh_settings(home)) : "";
  GitSettingsCopier copier(home, has_agent);
  const HomePlace global = home.file_place("$GIT_CONFIG_GLOBAL");
  const HomePlace in_config = home.file_place("$XDG_CONFIG_HOME/git/config");
  std::string text;
  // ssh finds the home folder in the account, whatever HOME says.
  if (!ssh_settings.empty() && !home.plan.replaces_home)
    text = format_git_setting({"core", "", "sshcommand", "ssh -F " + shell_quoted(ssh_settings)});
  if (!in_config.own.empty() && !home.given_variable("GIT_CONFIG_GLOBAL")) {
    const std::string part = TRY(copier.shareable_part(in_config.users));
    if (global.own.empty() && !part.empty()) TRY(home.files.write(in_config.own, "copy", part));
    text += part;
  }
  if (global.own.empty()) return {};
  text += TRY(copier.shareable_part(global.users));
  if (copier.signs && !(has_agent && copier.signs_with_ssh)) {
    text +=
        "[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n\tforcesignannotated = "
        "false\n[push]\n\tgpgsign = false\n";
    if (::access(path_in(home.request.loaded.workspace, ".git").c_str(), F_OK) == 0) {
      report(copier.signs_with_ssh ? "commits go unsigned: signing needs $SSH_AUTH_SOCK in allowSockets"
                                   : "commits go unsigned: only an ssh key can sign in the sandbox");
    }
  }
  return text.empty() ? Result<>() : home.files.write(global.own, "copy", text);
}

}  // namespace execgate
