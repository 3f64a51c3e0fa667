#pragma once

#include "engine/policy/quantities.hpp"

// Every key of a policy, declared once. The parser, the layers, the loosening check, the editor, `learn` and
// the exports all work from these tables. A key with a dot lies in an object: "commands.allow".
namespace execgate {

struct CommandList {
  std::string_view key;
  std::vector<CommandRule> Policy::* rules;
  Decision decision;
};

constexpr CommandList command_lists[] = {
    {"commands.deny", &Policy::deny, Decision::deny},
    {"commands.ask", &Policy::ask, Decision::ask},
    {"commands.allow", &Policy::allow, Decision::allow},
};

struct EntryList {
  enum class Kind { host, port, socket, path, request };
  std::string_view key;
  std::vector<Entry> Policy::* entries;
  Kind kind;
  Decision decision;
  std::string_view noun;  // as in `policy allow NOUN`

  constexpr bool holds_paths() const { return kind == Kind::socket || kind == Kind::path; }
};

constexpr EntryList entry_lists[] = {
    {"allowNetwork", &Policy::allow_network, EntryList::Kind::host, Decision::allow, "network"},
    {"denyNetwork", &Policy::deny_network, EntryList::Kind::host, Decision::deny, "network"},
    {"allowUdp", &Policy::allow_udp, EntryList::Kind::host, Decision::allow, "udp"},
    {"allowListen", &Policy::allow_listen, EntryList::Kind::port, Decision::allow, "listen"},
    {"allowSockets", &Policy::allow_sockets, EntryList::Kind::socket, Decision::allow, "socket"},
    {"filesystem.read", &Policy::read, EntryList::Kind::path, Decision::allow, "read"},
    {"filesystem.write", &Policy::write, EntryList::Kind::path, Decision::allow, "write"},
    {"filesystem.hide", &Policy::hide, EntryList::Kind::path, Decision::deny, "read"},
    {"http.allow", &Policy::http_allow, EntryList::Kind::request, Decision::allow, "http"},
    {"http.ask", &Policy::http_ask, EntryList::Kind::request, Decision::ask, "http"},
    {"http.deny", &Policy::http_deny, EntryList::Kind::request, Decision::deny, "http"},
};

struct SettingKey {
  std::string_view key;
  Setting Policy::* setting;
};

constexpr SettingKey setting_keys[] = {
    {"default", &Policy::fallback},
    {"capabilities.network", &Policy::network},
    {"capabilities.fileWrite", &Policy::file_write},
};

// A key with one possible value. It holds if any layer states it.
struct Requirement {
  std::string_view key;
  std::string_view value;
  bool Policy::* is_required;
};

constexpr Requirement requirements[] = {{"view", "private", &Policy::requires_private_view},
                                        {"boxes", "deny", &Policy::forbids_boxes},
                                        {"docker", "deny", &Policy::forbids_docker}};

struct QuantityKey {
  std::string_view key;
  std::optional<uint64_t> Policy::* value;
  Unit unit;
  std::string_view flag{};  // of `run`, for a limit

  constexpr bool is_limit() const { return !flag.empty(); }
};

constexpr QuantityKey quantity_keys[] = {
    {"limits.processes", &Policy::max_processes, Unit::count, "--max-processes"},
    {"limits.memory", &Policy::max_memory, Unit::bytes, "--max-memory"},
    {"limits.time", &Policy::max_time, Unit::seconds, "--max-time"},
    {"retention.logAge", &Policy::log_age, Unit::seconds},
    {"retention.logSize", &Policy::log_size, Unit::bytes},
    {"retention.homeAge", &Policy::home_age, Unit::seconds},
};

// Keys with a shape of their own. Where the loosening check does not know one, any change of it counts.
constexpr std::string_view other_keys[] = {"mode",    "audit.socket", "audit.syslog", "approvers.group",
                                           "scripts", "credentials"};

inline std::vector<std::string_view> all_policy_keys() {
  std::vector<std::string_view> keys(std::begin(other_keys), std::end(other_keys));
  const auto add = [&](const auto& table) {
    for (const auto& row : table) keys.push_back(row.key);
  };
  add(command_lists);
  add(entry_lists);
  add(setting_keys);
  add(requirements);
  add(quantity_keys);
  return keys;
}

}  // namespace execgate
