#pragma once

#include <array>

namespace execgate {

// Every call that changes a thread's ids or capabilities, but for prctl().
constexpr std::array identity_calls{"setuid",     "setgid",     "setreuid",    "setregid",    "setresuid",
                                    "setresgid",  "setfsuid",   "setfsgid",    "setgroups",   "setuid32",
                                    "setgid32",   "setreuid32", "setregid32",  "setresuid32", "setresgid32",
                                    "setfsuid32", "setfsgid32", "setgroups32", "capset"};

}  // namespace execgate
