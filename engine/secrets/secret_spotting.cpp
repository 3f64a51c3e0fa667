#include "engine/secrets/secret_spotting.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "engine/base/base64.hpp"
#include "engine/secrets/credential.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

constexpr size_t nowhere = std::string_view::npos;

constexpr std::string_view token_prefixes[] = {
    "ghp_",        "gho_",       "ghu_",       "ghs_",      "ghr_",     "github_pat_",
    "glpat-",      "gldt-",      "glrt-",      "glptt-",    "sk-",      "sk_live_",
    "sk_test_",    "rk_live_",   "rk_test_",   "whsec_",    "xoxb-",    "xoxp-",
    "xoxa-",       "xoxs-",      "xapp-",      "AIza",      "ya29.",    "GOCSPX-",
    "npm_",        "pypi-Ag",    "hf_",        "xai-",      "gsk_",     "pplx-",
    "r8_",         "dop_v1_",    "doo_v1_",    "dckr_pat_", "tskey-",   "hvs.",
    "SG.",         "shpat_",     "shpss_",     "lin_api_",  "ntn_",     "sntrys_",
    "sntryu_",     "sbp_",       "sb_secret_", "figd_",     "PMAK-",    "ATATT",
    "glsa_",       "glc_",       "nvapi-",     "tvly-",     "ops_eyJ",  "dp.st.",
    "dp.pt.",      "pul-",       "rubygems_",  "AKCp",      "cmVmdGtu", "AGE-SECRET-KEY-",
    "glcbt-",      "gloas-",     "xoxc-",      "xoxe-",     "hvb.",     "dapi",
    "pcsk_",       "lsv2_",      "fo1_",       "fm2_",      "nfp_",     "vcp_",
    "pscale_tkn_", "pscale_pw_", "NRAK-",      "sq0atp-",   "sq0csp-",  "xkeysib-",
    "bkua_",       "CCIPAT_",    "ABSK",       "sqp_",      "squ_",     "phx_",
    "csk-"};
// Programs that take a password after a flag of one letter. With `=`, it may be the next word.
constexpr std::pair<std::string_view, std::string_view> password_flags[] = {
    {"mysql", "-p"},  {"mariadb", "-p"},  {"mysqldump", "-p"},  {"mysqladmin", "-p"}, {"sshpass", "-p="},
    {"login", "-p="}, {"mongosh", "-p="}, {"redis-cli", "-a="}, {"sqlcmd", "-P="}};
constexpr size_t shortest_token = 20;
// Of what counts in code, or after `Bearer`.
constexpr size_t shortest_generated = 12;

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}

std::string_view leading_word(std::string_view text, std::string_view more_characters) {
  const auto end = std::ranges::find_if_not(
      text, [&](char c) { return is_word_character(c) || more_characters.find(c) != nowhere; });
  return {text.begin(), end};
}

std::string_view up_to_any(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}

// Names made of words, such as npm_config_registry, have no long stretch of mixed characters.
bool has_generated_part(std::string_view word, size_t min_length, bool needs_both_cases) {
  for (size_t start = 0, end = 0; start < word.size(); start = end + 1) {
    end = std::min(word.find_first_of("-_./", start), word.size());
    const std::string_view part = word.substr(start, end - start);
    if (part.size() < min_length) continue;
    const auto has = [&](int (*is)(int)) {
      return std::ranges::any_of(part, [&](unsigned char c) { return is(c) != 0; });
    };
    const bool has_both_cases = has(std::isupper) && has(std::islower);
    if (needs_both_cases ? has_both_cases && has(std::isdigit) : has_both_cases || has(std::isdigit))
      return true;
  }
  return false;
}

bool is_known_token(std::string_view word) {
  if (word.size() < shortest_token) return false;
  if (word.starts_with("AKIA") || word.starts_with("ASIA"))
    return word.size() == shortest_token && std::ranges::none_of(word, [](char c) { return c > 'Z'; });
  if (word.starts_with("eyJ")) return word.find(".eyJ") != nowhere;  // a JSON Web Token
  return std::ranges::any_of(token_prefixes, [&](std::string_view prefix) {
    if (!word.starts_with(prefix)) return false;
    const std::string_view rest = word.substr(prefix.size());
    return has_generated_part(rest, 10, false) ||
           (rest.size() >= shortest_token && rest.find_first_of("-_.") == nowhere);
  });
}

// The place of the `@` after a login, in text that starts after a URL's `://`.
size_t end_of_login(std::string_view url, bool is_http) {
  const size_t at = url.find('@');
  const size_t colon = url.find(':');
  if (at == nowhere || url.find_first_of("/?[") < std::min(colon, at)) return nowhere;
  // In `sqlserver://host:1433;password=p@ss` it is a part of a setting.
  if (url.find('=', url.find(';')) < at && url.find_first_not_of("0123456789", colon + 1) == url.find(';'))
    return nowhere;
  const size_t last_at = url.substr(0, url.find('/', at)).rfind('@');
  // Over HTTP a lone user name is usually a token; over ssh it is only a name. A mail address has an `@` too.
  if (!is_http && colon > last_at && !looks_random(url.substr(0, at), shortest_token)) return nowhere;
  // People leave the slash of a password as it is, so digits before one need not be a port.
  if (const size_t after = url.find_first_not_of("0123456789", colon + 1);
      url.find('/') < at && after > colon + 1) {
    const std::string_view name = url.substr(0, colon);
    const bool is_host = name.find('.') != nowhere || name == "localhost";
    if (std::string_view(",;?").find(url[after]) != nowhere) return nowhere;
    if (url[after] == '/' && (url[at - 1] == '/' || (is_host && (is_http || url.find('?') < at))))
      return nowhere;
  }
  return last_at;
}

struct Finding {
  std::string_view part;
  bool is_login = false;  // with its `@`
};

class SecretScanner {
 public:
  SecretScanner(std::string_view text, TextKind kind)
      : text_(text), kind_(kind), first_quote_(text.find('"')) {}

  // In order, and without overlaps.
  std::vector<Finding> findings(bool looks_into_base64 = true) {
    for (size_t at = 0; at < text_.size(); at = std::max(at + 1, done_)) {
      // No real text has so many values inside each other, and the time must stay linear.
      if (length_of_values_ > 64 * text_.size()) {
        add(text_.substr(at));
      } else if (text_.substr(at).starts_with("://")) {
        scan_url(at);
      } else if (text_[at] == '=' || text_[at] == ':') {
        scan_setting(at);
      } else if (is_word_character(text_[at]) && starts_word(at)) {
        scan_word(at, looks_into_base64);
      }
    }
    return std::move(found_);
  }

 private:
  size_t offset_of(std::string_view part) const { return part.data() - text_.data(); }

  // A line break that is written as \n ends a word too.
  bool starts_word(size_t at) const {
    return at == 0 || !is_word_character(text_[at - 1]) || (at > 1 && text_.substr(at - 2, 2) == "\\n");
  }

  void add(std::string_view part, bool is_login = false) {
    if (part.empty() || offset_of(part) < done_) return;
    found_.push_back({part, is_login});
    done_ = offset_of(part) + part.size();
  }

  bool is_literal(std::string_view value) const {
    if (kind_ == TextKind::code) return looks_random(value, shortest_generated);
    if (kind_ == TextKind::command && value.find_first_of("$`") == 0) return value.find(":-") != nowhere;
    return !is_secret_reference(value);
  }

  void scan_url(size_t mark) {
    const std::string_view scheme = text_.substr(0, mark);
    const bool is_http = scheme.ends_with("http") || scheme.ends_with("https");
    std::string_view url = text_.substr(mark + 3);
    url = up_to_any(url.substr(0, url.find("://")), first_quote_ < mark ? " \t\n\"" : " \t\n");
    if (const size_t at = end_of_login(url, is_http); at != nowhere) {
      const std::string_view login = url.substr(0, at);
      if (kind_ == TextKind::variable ||
          (is_literal(login.substr(login.find(':') + 1)) && !login.starts_with(placeholder)))
        add(url.substr(0, at + 1), true);
      url.remove_prefix(at + 1);
    }
    if (!is_http) return;
    // Webhooks, and some servers and registries, take their key as a part of the path.
    if (kind_ == TextKind::code && url.find("hooks") == nowhere) return;
    const std::string_view address = up_to_any(url, "?#");
    for (const std::string_view part : split(address.substr(up_to_any(address, "/").size()), '/')) {
      const bool is_key = looks_random(part, 24) && has_generated_part(part, 16, true);
      if (is_key || is_known_token(part)) add(part);
    }
  }

  // The value that starts at `at`, without its quotes.
  std::string_view value_at(size_t at, std::string_view ends) {
    const std::string_view value = unquoted_value_at(at, ends);
    length_of_values_ += value.size();
    return value;
  }

  std::string_view unquoted_value_at(size_t at, std::string_view ends) const {
    std::string_view rest = text_.substr(std::min(text_.find_first_not_of(' ', at), text_.size()));
    if (rest.starts_with("\\\"")) return up_to_any(rest.substr(2), "\\\n");
    if (!rest.starts_with('"') && !rest.starts_with('\'')) return up_to_any(rest, ends);
    size_t end = 1;
    for (; end < rest.size() && rest[end] != rest[0]; ++end) end += rest[end] == '\\' ? 1 : 0;
    return rest.substr(1, end - 1);
  }

  void add_value(std::string_view name, std::string_view value) {
    for (const std::string_view scheme : {"Bearer ", "Basic "}) {
      if (value.starts_with(scheme)) value.remove_prefix(scheme.size());
    }
    if (value.ends_with(')') && text_.find('(') < offset_of(value)) value.remove_suffix(1);
    // In a rule, `--token *` is a pattern.
    const bool is_pattern = value.find_first_not_of(".*)") == nowhere || value.starts_with(".*");
    if (!is_pattern && !value.starts_with('{') && is_literal(value) && is_named_secret(name, value))
      add(value);
  }

  // `separator` is the place of the `=` or `:` in `--api-key=x`, `Password=x;` or `"token": "x"`.
  void scan_setting(size_t separator) {
    size_t end = separator;
    while (end > 0 && std::string_view(" \"'\\").find(text_[end - 1]) != nowhere) --end;
    size_t start = end;
    while (start > 0 && is_word_character(text_[start - 1])) --start;
    std::string_view name = text_.substr(start, end - start);
    const char before = start > 0 ? text_[start - 1] : ' ';
    // `*.key=01` is a colour for ls.
    if (name.size() < 2 || text_.substr(0, start).ends_with("*.") || before == '{') return;
    const bool is_header = text_[separator] == ':';
    // A bare colon separates the folders of a PATH.
    if (is_header && end == separator && !text_.substr(separator + 1).starts_with(' ') && before != '"' &&
        before != '\'' && !name.ends_with("uthorization") && !name.starts_with("X-") &&
        !name.starts_with("x-"))
      return;
    if (before == ';' && equal_but_for_case(name, "pwd")) name = "password";
    const bool in_url = before == '?' || before == '&';
    const std::string_view ends = in_url                       ? "&# \t\r\n\"'"
                                  : kind_ == TextKind::code    ? " \t\r\n\"';,\\"
                                  : kind_ != TextKind::command ? "\r\n"
                                  : is_header                  ? "\r\n\"'"
                                                               : " \t\r\n\"';&|";
    // Only a likely name is worth the search for the end of its value.
    if (!is_named_secret(name, "0123456789abcdefghijklmnopqrstuvwxyz")) return;
    const std::string_view first = value_at(separator + 1, " \t\r\n\"';&,");
    const bool is_quoted = std::string_view("\"'").find(text_[offset_of(first) - 1]) != nowhere;
    if (kind_ == TextKind::code && !is_quoted && std::ranges::any_of(name, [](char c) { return c >= 'a'; }) &&
        !in_url && !name.starts_with("--"))
      return;
    if (first.empty() || is_secret_reference(first)) return;
    // `RUST_LOG=auth=debug`
    if (first == "debug" || first == "trace" || first == "info" || first == "warn") return;
    if (!is_secret_name(name)) return add_value(name, first);
    if (is_named_secret(name, first)) add_value(name, value_at(separator + 1, ends));
  }

  void scan_word(size_t at, bool looks_into_base64) {
    const std::string_view rest = text_.substr(at);
    const std::string_view word = leading_word(rest, "");
    if (word == "-----BEGIN") return scan_private_key(rest);
    if (rest.substr(word.size()).starts_with(' ')) scan_operand(word, at + word.size());
    scan_password_flag(word, at);
    if (rest.starts_with("oracle:thin:")) scan_oracle_login(value_at(at, "@ \n"));
    // In a long run of base64, a token's prefix turns up by chance.
    const bool is_encoded =
        kind_ == TextKind::code && at > 0 && (text_[at - 1] == '+' || text_[at - 1] == '/');
    if (is_encoded && word.find_first_of("-_") == nowhere) return;
    if (at >= dotted_end_) {
      const std::string_view dotted = leading_word(rest, ".");
      dotted_end_ = at + dotted.size();
      if (is_known_token(dotted)) return add(dotted);
    }
    if (is_known_token(word)) return add(word);
    // Go's database addresses and curl's proxies have a login and no scheme.
    if (at == 0 && kind_ != TextKind::code) scan_bare_login(word);
    if (!looks_into_base64 || kind_ == TextKind::code || at < encoded_end_) return;
    std::string_view encoded = leading_word(rest, "+/");
    encoded_end_ = at + encoded.size();
    if (encoded.size() < shortest_token) return;
    const std::string decoded = from_base64(encoded);
    if (!SecretScanner(decoded, TextKind::variable).findings(false).empty()) add(encoded);
  }

  void scan_bare_login(std::string_view user) {
    const size_t at = text_.rfind('@');
    if (at == nowhere || !text_.substr(user.size()).starts_with(':') ||
        text_.substr(user.size()).starts_with("://"))
      return;
    const std::string_view host = text_.substr(at + 1);
    const size_t port = host.find_last_not_of("0123456789");
    const bool has_port = port != nowhere && host[port] == ':' && port + 1 < host.size();
    if (text_.find(' ') == nowhere && (has_port || host.starts_with("tcp(")))
      add(text_.substr(0, at + 1), true);
  }

  // What follows `Bearer`, `--token` or curl's `-u`.
  void scan_operand(std::string_view word, size_t at) {
    const bool is_scheme = word == "Bearer";
    const bool is_user = word == "-u" || word == "--user";
    if (!is_scheme && !is_user && !word.starts_with('-')) return;
    const std::string_view value = value_at(at, " \t\r\n\"';&|");
    if (is_scheme) {
      if (looks_random(value, shortest_real_secret)) add(value);
    } else if (is_user) {
      const std::string_view password =
          value.substr(std::min(up_to_any(value, ":").size() + 1, value.size()));
      // `docker run -u 1000:1000` has none.
      if (password.find_first_not_of("0123456789") != nowhere) add_value("password", password);
    } else if (!value.starts_with('-') && !word.starts_with("--no-")) {
      add_value(word, value);
    }
  }

  // `mysql -pPASSWORD`, `sshpass -p PASSWORD`
  void scan_password_flag(std::string_view word, size_t at) {
    if (at > command_end_) password_flag_ = "";
    if (const auto* known =
            std::ranges::find(password_flags, word, [](const auto& each) { return each.first; });
        known != std::end(password_flags)) {
      password_flag_ = known->second;
      if (at >= command_end_) command_end_ = text_.find_first_of("\n;&|", at);
    } else if (!password_flag_.empty() && word.starts_with(password_flag_.substr(0, 2))) {
      const bool may_follow = std::exchange(password_flag_, "").ends_with('=');
      if (may_follow || !text_.substr(at + 2).starts_with(' '))
        add_value("password", value_at(at + 2, " \t\r\n\"';&|"));
    }
  }

  // `oracle:thin:USER/PASSWORD`
  void scan_oracle_login(std::string_view login) {
    if (const size_t slash = login.find('/'); slash != nowhere)
      add_value("password", login.substr(slash + 1));
  }

  void scan_private_key(std::string_view rest) {
    const std::string_view label = up_to_any(rest.substr(5), "-");
    if (label.find("PRIVATE KEY") == nowhere) return;
    std::string_view body = rest.substr(std::min(label.size() + 10, rest.size()));
    // A key that was cut short must not take the rest of a file with it.
    const size_t end = body.substr(0, 16 << 10).find("-----END");
    body = end == nowhere && kind_ == TextKind::code
               ? body.substr(0, up_to_any(body, "\"'").find_last_not_of('\\') + 1)
               : body.substr(0, end);
    // A script that looks for keys has the label alone.
    const std::string_view start = body.substr(std::min(body.find_first_not_of("\\nr\r\n "), body.size()));
    if (kind_ != TextKind::code || leading_word(start, "+/").size() >= 40) add(body);
  }

  std::string_view text_;
  TextKind kind_;
  size_t first_quote_;
  std::vector<Finding> found_;
  // How far the text has been looked at, so that the time stays linear.
  size_t done_ = 0;
  size_t dotted_end_ = 0;
  size_t encoded_end_ = 0;
  size_t length_of_values_ = 0;
  std::string_view password_flag_;  // that of the command which ends at `command_end_`
  size_t command_end_ = 0;
};

std::string with_findings_replaced(std::string_view text, const std::vector<Finding>& findings) {
  std::string kept;
  const char* copied = text.begin();
  for (const Finding& finding : findings) {
    kept.append(copied, finding.part.begin()).append(finding.is_login ? "" : placeholder);
    copied = finding.part.end();
  }
  return kept.append(copied, text.end());
}

}  // namespace

bool holds_secret(std::string_view value) {
  const bool is_shell_function = value.starts_with("() {");
  const auto findings =
      SecretScanner(value, is_shell_function ? TextKind::command : TextKind::variable).findings();
  return !std::ranges::all_of(findings, &Finding::is_login);
}

std::optional<std::string> without_url_logins(std::string_view value) {
  if (value.find('@') == nowhere) return std::nullopt;
  auto findings = SecretScanner(value, TextKind::variable).findings();
  std::erase_if(findings, [](const Finding& finding) { return !finding.is_login; });
  if (findings.empty()) return std::nullopt;
  return with_findings_replaced(value, findings);
}

std::string redacted(std::string_view text, TextKind kind) {
  return with_findings_replaced(text, SecretScanner(text, kind).findings());
}

}  // namespace execgate
