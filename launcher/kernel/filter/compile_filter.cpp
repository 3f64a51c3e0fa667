#include "launcher/kernel/filter/compile_filter.hpp"

#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>

namespace execgate {
namespace {

void require(long result, const std::string& what) {
  if (result < 0) throw std::runtime_error(what + ": " + std::strerror(static_cast<int>(-result)));
}

scmp_arg_cmp comparison(const ArgumentTest& test) {
  if (test.kind == ArgumentTest::Kind::not_equal) return {test.index, SCMP_CMP_NE, test.value, 0};
  return {test.index, SCMP_CMP_MASKED_EQ, test.mask, test.value};
}

// A call that is newer than the rules could be a way round them, so it fails as on an older kernel. So do
// those of x32, which most kernels leave out. These numbers are the same on every ABI.
std::vector<sock_filter> refuse_unknown_calls() {
  constexpr std::pair<uint32_t, uint32_t> known[] = {
      {0, 451},
      {453, 458},          // map_shadow_stack, futex_wake, futex_wait, futex_requeue, statmount, listmount
      {462, 462},          // mseal
      {0xf0000, 0xfffff},  // Arm's own
      {UINT32_MAX, UINT32_MAX}};  // one that a tracer skips
  std::vector<sock_filter> program{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (size_t left = std::size(known); const auto& [first, last] : known) {
    const auto to_end = static_cast<uint8_t>(2 * --left + 1);
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 1));
    program.push_back(BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 0, to_end));
  }
  program.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS));
  return program;
}

}  // namespace

std::vector<uint32_t> abis_of(std::string_view processor) {
  if (processor == "x86_64") return {SCMP_ARCH_X86_64, SCMP_ARCH_X86};
  if (processor == "aarch64") return {SCMP_ARCH_AARCH64, SCMP_ARCH_ARM};
  throw std::runtime_error("execgate runs on x86_64 and aarch64, not on " + std::string(processor));
}

std::vector<sock_filter> compile_filter(const FilterRules& filter, std::string_view processor) {
  seccomp_api_set(6);  // what matters is the kernel that runs the filter, not the one that builds it
  const std::unique_ptr<void, void (*)(void*)> context(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  require(seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)), "attribute");
  require(seccomp_arch_remove(context.get(), SCMP_ARCH_NATIVE), "architecture");
  for (const uint32_t abi : abis_of(processor)) require(seccomp_arch_add(context.get(), abi), "architecture");

  for (const auto& rule : filter.rules) {
    std::vector<scmp_arg_cmp> tests;
    tests.reserve(rule.tests.size());
    for (const auto& test : rule.tests) tests.push_back(comparison(test));
    const uint32_t action = rule.gate ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(rule.code);
    require(seccomp_rule_add_array(context.get(), action, seccomp_syscall_resolve_name(rule.name),
                                   tests.size(), tests.data()),
            rule.name);
  }

  const int exported = ::memfd_create("filter", 0);
  require(seccomp_export_bpf(context.get(), exported), "export");
  std::vector<sock_filter> program = refuse_unknown_calls();
  sock_filter instruction{};
  for (off_t at = 0; ::pread(exported, &instruction, sizeof instruction, at) > 0; at += sizeof instruction) {
    program.push_back(instruction);
  }
  ::close(exported);
  return program;
}

}  // namespace execgate
