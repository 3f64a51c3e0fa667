// Runs the compiled filters in an interpreter, so that every ABI is tested on any machine.
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <array>
#include <cstring>

#include "launcher/kernel/filter/compile_filter.hpp"

namespace execgate {
namespace {

uint32_t interpret(const std::vector<sock_filter>& program, const seccomp_data& data) {
  uint32_t a = 0;
  for (size_t at = 0;; ++at) {
    const sock_filter& i = program.at(at);
    switch (i.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        std::memcpy(&a, reinterpret_cast<const char*>(&data) + i.k, sizeof a);
        break;
      case BPF_ALU | BPF_AND | BPF_K:
        a &= i.k;
        break;
      case BPF_JMP | BPF_JA:
        at += i.k;
        break;
      case BPF_JMP | BPF_JEQ | BPF_K:
        at += a == i.k ? i.jt : i.jf;
        break;
      case BPF_JMP | BPF_JGT | BPF_K:
        at += a > i.k ? i.jt : i.jf;
        break;
      case BPF_JMP | BPF_JGE | BPF_K:
        at += a >= i.k ? i.jt : i.jf;
        break;
      case BPF_JMP | BPF_JSET | BPF_K:
        at += (a & i.k) != 0 ? i.jt : i.jf;
        break;
      case BPF_RET | BPF_K:
        return i.k;
      default:
        throw std::runtime_error("unknown instruction");
    }
  }
}

struct Abi {
  const char* processor;
  uint32_t token;
};

class Filter : public testing::TestWithParam<Abi> {
 protected:
  static int number_of(std::string_view wanted) {
    for (int number = 0; number < 600; ++number) {
      const std::unique_ptr<char, void (*)(void*)> name(
          seccomp_syscall_resolve_num_arch(GetParam().token, number), std::free);
      if (name && wanted == name.get()) return number;
    }
    return -1;
  }

  uint32_t verdict(int number, const std::array<uint64_t, 6>& args = {}) const {
    seccomp_data data{number, GetParam().token, 0, {}};
    std::copy(args.begin(), args.end(), data.args);
    return interpret(program_, data);
  }
  uint32_t verdict(const char* name, const std::array<uint64_t, 6>& args = {}) const {
    return verdict(number_of(name), args);
  }

  static std::vector<sock_filter> shipped(const FilterRules& filter) {
    return compile_filter(filter, GetParam().processor);
  }

  std::vector<sock_filter> program_ = shipped(rules_for({}));
};

constexpr int x32_call_bit = 0x40000000;
constexpr uint64_t garbage = uint64_t{0xdead} << 32U;

TEST_P(Filter, TrapsExecsAndConnections) {
  for (const char* name : {"execve", "execveat", "connect", "process_vm_writev"}) {
    EXPECT_EQ(verdict(name), SECCOMP_RET_USER_NOTIF) << name;
  }
  for (const char* name : {"read", "write", "getpid", "futex", "clone"})
    EXPECT_EQ(verdict(name), SECCOMP_RET_ALLOW) << name;
}

TEST_P(Filter, IgnoresWhatTheKernelIgnoresInAnArgument) {
  EXPECT_EQ(verdict("setrlimit", {garbage | RLIMIT_LOCKS}), SECCOMP_RET_ERRNO);
  EXPECT_EQ(verdict("prlimit64", {garbage, garbage | RLIMIT_LOCKS, 8}), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(verdict("prlimit64", {0, RLIMIT_NOFILE, 8}), SECCOMP_RET_ALLOW);
  EXPECT_EQ(verdict("ptrace", {garbage | PTRACE_SEIZE}), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(verdict("clone", {garbage | CLONE_NEWUSER | 17}), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(verdict("seccomp", {garbage | SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | 1}),
            SECCOMP_RET_ERRNO | EBUSY);
  EXPECT_EQ(verdict("seccomp", {SECCOMP_SET_MODE_FILTER, 1}), SECCOMP_RET_ALLOW);
}

TEST_P(Filter, RefusesCallsNewerThanItsRules) {
  for (const int number :
       {425, 435, 452, 459, 463, 466, 469, 511, 520, 548, 1000, x32_call_bit, x32_call_bit | 520}) {
    EXPECT_EQ(verdict(number), SECCOMP_RET_ERRNO | ENOSYS) << number;
  }
  for (const int number : {451, 453, 458, 462}) EXPECT_EQ(verdict(number), SECCOMP_RET_ALLOW) << number;
}

// libseccomp can merge the rules of one call wrongly.
TEST_P(Filter, EveryRuleOfEveryVariantTakesEffect) {
  for (unsigned variant = 0; variant < FilterVariant::count; ++variant) {
    const FilterRules filter = rules_for(FilterVariant::numbered(variant));
    program_ = shipped(filter);
    ASSERT_LE(program_.size(), size_t{BPF_MAXINSNS});
    for (const auto& rule : filter.rules) {
      std::array<uint64_t, 6> args{};
      for (const auto& test : rule.tests)
        args.at(test.index) |= test.value + (test.kind == ArgumentTest::Kind::not_equal ? 1 : 0);
      if (const int number = number_of(rule.name); number >= 0) {
        EXPECT_EQ(verdict(number, args), rule.gate ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | rule.code)
            << rule.name << " in variant " << variant;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Abis, Filter,
                         testing::Values(Abi{"x86_64", SCMP_ARCH_X86_64}, Abi{"x86_64", SCMP_ARCH_X86},
                                         Abi{"aarch64", SCMP_ARCH_AARCH64}, Abi{"aarch64", SCMP_ARCH_ARM}));

}  // namespace
}  // namespace execgate
