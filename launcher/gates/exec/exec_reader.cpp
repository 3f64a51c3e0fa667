#include "launcher/gates/exec/exec_reader.hpp"

#include <climits>

namespace execgate {
namespace {

constexpr size_t page_size = Target::page_size;
constexpr size_t max_pages_at_once = 24;
constexpr size_t max_pages_kept = 64;
constexpr size_t max_addresses_ahead = 512;
// The kernel's limits: one string, and all of them with their pointers under the largest stack.
constexpr size_t longest_string = 32 * size_t{65536};
constexpr size_t largest_total = size_t{6} << 20U;

uint64_t page_of(uint64_t address) {
  return address - address % page_size;
}

}  // namespace

ExecReader::ExecReader(const Call& call, size_t path_index)
    : target_(call.target()),
      pointer_size_(call.pointer_size()),
      addresses_{call.arg(path_index), call.arg(path_index + 1), call.arg(path_index + 2)} {
  pages_.reserve(max_pages_at_once);
}

const char* ExecReader::find_page(uint64_t address) const {
  const auto found = std::ranges::find(pages_, page_of(address), &Page::address);
  return found == pages_.end() ? nullptr : found->bytes;
}

void ExecReader::fetch_pages(std::span<const uint64_t> addresses) {
  if (pages_.size() >= max_pages_kept) {
    pages_.clear();
    buffers_.clear();
  }
  std::vector<uint64_t> wanted;
  wanted.reserve(max_pages_at_once);
  for (const uint64_t address : addresses.first(std::min(addresses.size(), max_addresses_ahead))) {
    if (address != 0 && std::ranges::count(wanted, page_of(address)) == 0 && find_page(address) == nullptr)
      wanted.push_back(page_of(address));
    if (wanted.size() == max_pages_at_once) break;
  }
  std::ranges::sort(wanted);
  char* bytes =
      buffers_.emplace_back(std::make_unique_for_overwrite<char[]>(wanted.size() * page_size)).get();
  const size_t count = target_.read_pages(wanted, bytes);
  for (size_t index = 0; index < count; ++index) pages_.push_back({wanted[index], bytes + index * page_size});
}

Result<std::string_view> ExecReader::rest_of_page(std::span<const uint64_t> upcoming) {
  const uint64_t address = upcoming[0];
  const char* bytes = find_page(address);
  if (bytes == nullptr) {
    fetch_pages(upcoming);
    bytes = find_page(address);
  }
  // Another page may have spoilt that call. This one tells the cause, if there is one.
  if (bytes == nullptr) {
    char* alone = buffers_.emplace_back(std::make_unique_for_overwrite<char[]>(page_size)).get();
    TRY(target_.read(page_of(address), alone, page_size));
    bytes = pages_.emplace_back(Page{page_of(address), alone}).bytes;
  }
  return std::string_view(bytes, page_size).substr(address % page_size);
}

Result<> ExecReader::read_pointers(uint64_t address, std::vector<uint64_t>& pointers) {
  for (std::string_view rest; address != 0;) {
    uint64_t pointer = 0;
    for (size_t done = 0; done < pointer_size_;) {
      if (rest.empty()) rest = TRY(rest_of_page({&address, 1}));
      const size_t count = rest.copy(reinterpret_cast<char*>(&pointer) + done, pointer_size_ - done);
      rest.remove_prefix(count);
      address += count;
      done += count;
    }
    if (pointer == 0) break;
    pointers.push_back(pointer);
    if (pointers.size() * pointer_size_ > largest_total) return system_failure("arguments", E2BIG);
  }
  return {};
}

Result<std::string> ExecReader::read_string(std::span<const uint64_t> upcoming, size_t limit,
                                            int code_if_longer) {
  std::string_view rest = TRY(rest_of_page(upcoming));
  std::string text(rest.substr(0, rest.find('\0')));
  for (uint64_t next = upcoming[0] + rest.size(); upcoming[0] + text.size() == next && text.size() < limit;
       next += page_size) {
    rest = TRY(rest_of_page({&next, 1}));
    text += rest.substr(0, rest.find('\0'));
  }
  if (text.size() >= limit) return system_failure("argument", code_if_longer);
  return text;
}

Result<std::string> ExecReader::path() {
  return read_string(addresses_, PATH_MAX, ENAMETOOLONG);
}

Result<ExecArguments> ExecReader::arguments() {
  const auto access = TRY(target_.gain_access());
  std::vector<uint64_t> pointers;
  pointers.reserve(126);
  TRY(read_pointers(addresses_[1], pointers));
  const size_t argument_count = pointers.size();
  TRY(read_pointers(addresses_[2], pointers));

  ExecArguments arguments;
  arguments.argv.reserve(argument_count);
  arguments.environment.reserve(pointers.size() - argument_count);
  for (size_t index = 0, total = 0; index < pointers.size(); ++index) {
    Words& list = index < argument_count ? arguments.argv : arguments.environment;
    list.push_back(TRY(read_string(std::span(pointers).subspan(index), longest_string, E2BIG)));
    total += list.back().size() + 1 + pointer_size_;
    if (total > largest_total) return system_failure("arguments", E2BIG);
  }
  if (arguments.argv.empty()) arguments.argv.emplace_back();  // as the kernel does
  return arguments;
}

}  // namespace execgate
