#pragma once

namespace execgate {

// Whose machine the sandbox runs on.
enum class Machine {
  own,        // the private view
  container,  // the shared view, where the container is the sandbox's
  host,       // the shared view, beside the user's other programs
};

// How much of the file calls a policy needs held. Each level includes those before it.
enum class FileTraps {
  none,
  debugger_opens,  // of /proc/PID/mem
  attributes,      // what Landlock does not govern
  changes,
  reads,
};

// Which of the filters that the build makes.
struct FilterVariant {
  Machine machine = Machine::container;
  FileTraps files = FileTraps::none;
  bool signals = false;  // where neither Landlock nor a pid namespace keeps them inside
  bool engine = false;   // the one for a container engine, which makes namespaces

  static constexpr unsigned count = 3 * 5 * 2 + 1;
  constexpr unsigned number() const {
    if (engine) return count - 1;
    return (static_cast<unsigned>(machine) * 5 + static_cast<unsigned>(files)) * 2 + (signals ? 1 : 0);
  }
  static constexpr FilterVariant numbered(unsigned number) {
    if (number == count - 1) return {.machine = Machine::own, .engine = true};
    return {static_cast<Machine>(number / 10), static_cast<FileTraps>(number / 2 % 5), number % 2 != 0};
  }
};

// Who serves a held call. The filter's rules name it, so that no call is held without a handler.
enum class Gate {
  exec,
  trace,
  resource_limit,
  identity,
  chroot,
  new_namespace,
  shared_folder,
  signal,
  priority,
  ipc_object,
  socket,
  socketcall,
  file_open,
  file_entry,
  file_attribute,
  file_status,
};

}  // namespace execgate
