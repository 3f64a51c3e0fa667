#pragma once

#include "engine/files/path_rules.hpp"
#include "launcher/kernel/filter_variant.hpp"
#include "launcher/kernel/view.hpp"

namespace execgate {

// A Landlock ruleset that the supervisor builds and the child enters.
class Landlock {
 public:
  static constexpr int abi_with_truncation = 3;
  static constexpr int abi_with_scopes = 6;
  static constexpr int abi_with_socket_paths = 9;

  // The kernel's version of Landlock, or why it has none that will do.
  static Result<int> find_abi();
  // Whether it can keep the sandbox from the Unix sockets of outside processes.
  static bool governs_socket_paths() { return find_abi().value_or(0) >= abi_with_socket_paths; }
  // Where changes are brokered, it lets the sandbox make none by itself.
  static Result<Landlock> for_files(int abi, const PathRules& rules, Brokering brokering,
                                    FilterVariant filter, const View& view);
  static Result<Landlock> for_signals_only();

  // For the child: no allocation. False with errno set.
  bool enter() const noexcept;

 private:
  Landlock(Fd ruleset, uint64_t handled) : ruleset_(std::move(ruleset)), handled_(handled) {}
  static Result<Landlock> create(uint64_t handled, uint64_t scopes);
  bool allow(int file, uint64_t rights) const noexcept;
  Result<> allow(const std::string& path, uint64_t rights, const View& view) const;
  Result<> allow_around(const std::string& path, const Words& except, const View& view) const;
  void allow_reopening(int file) const noexcept;

  Fd ruleset_;
  uint64_t handled_;
};

}  // namespace execgate
