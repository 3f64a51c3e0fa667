#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>
#include <vector>

namespace execgate {

// A program that decides every call as `program` does, in half the instructions: the kernel's time to load a
// filter grows with its length. `abis` are the values of seccomp_data::arch that the program compares with.
// Throws std::runtime_error for an instruction that libseccomp does not use.
std::vector<sock_filter> shrink_filter(std::span<const sock_filter> program, std::span<const uint32_t> abis);

}  // namespace execgate
