#pragma once

#include "engine/base/policy.hpp"

// The parts of a policy as tables, so that the parser, the layers, trust and the editor name each once.
// A key with a dot lies in an object: "commands.allow".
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
  enum class Kind { host, socket, path };
  std::string_view key;
  std::vector<Entry> Policy::* entries;
  Kind kind;
  Decision decision;
};

constexpr EntryList entry_lists[] = {
    {"denyNetwork", &Policy::deny_network, EntryList::Kind::host, Decision::deny},
    {"allowNetwork", &Policy::allow_network, EntryList::Kind::host, Decision::allow},
    {"allowUdp", &Policy::allow_udp, EntryList::Kind::host, Decision::allow},
    {"allowSockets", &Policy::allow_sockets, EntryList::Kind::socket, Decision::allow},
    {"filesystem.hide", &Policy::hide, EntryList::Kind::path, Decision::deny},
    {"filesystem.read", &Policy::read, EntryList::Kind::path, Decision::allow},
    {"filesystem.write", &Policy::write, EntryList::Kind::path, Decision::allow},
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

}  // namespace execgate
