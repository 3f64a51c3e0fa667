#pragma once

#include "launcher/gates/exec/exec_request.hpp"

namespace execgate {

// Reads an exec's path, arguments and environment from the caller's memory. A shell's strings lie all over
// its heap, so this reads whole pages, many in one call, and each once.
class ExecReader {
 public:
  // `path_index` is the path's place among the call's arguments. The two lists follow it.
  ExecReader(const Call& call, size_t path_index);

  Result<std::string> path();
  Result<ExecArguments> arguments();

 private:
  struct Page {
    uint64_t address;
    const char* bytes;
  };

  const char* find_page(uint64_t address) const;
  void fetch_pages(std::span<const uint64_t> addresses);
  // `upcoming` begins with the address that is wanted, and goes on with those that will be.
  Result<std::string_view> rest_of_page(std::span<const uint64_t> upcoming);
  Result<> read_pointers(uint64_t address, std::vector<uint64_t>& pointers);
  Result<std::string> read_string(std::span<const uint64_t> upcoming, size_t limit, int code_if_longer);

  const Target& target_;
  size_t pointer_size_;
  std::array<uint64_t, 3> addresses_;  // of the path and the two lists
  std::vector<Page> pages_;
  std::vector<std::unique_ptr<char[]>> buffers_;
};

}  // namespace execgate
