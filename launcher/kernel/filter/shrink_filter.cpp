#include "launcher/kernel/filter/shrink_filter.hpp"

#include <linux/seccomp.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>

namespace execgate {
namespace {

constexpr uint16_t load_word = BPF_LD | BPF_W | BPF_ABS;
constexpr uint16_t apply_mask = BPF_ALU | BPF_AND | BPF_K;

// What the accumulator holds: a word of seccomp_data, masked.
struct Operand {
  uint32_t offset = UINT32_MAX;
  uint32_t mask = UINT32_MAX;
  auto operator<=>(const Operand&) const = default;
};
constexpr Operand abi_operand{offsetof(seccomp_data, arch)};
constexpr Operand number_operand{offsetof(seccomp_data, nr)};

// A test with its two outcomes, or with BPF_RET a verdict.
struct Node {
  uint16_t code;
  uint32_t constant;
  Operand operand{};
  const Node* yes = nullptr;
  const Node* no = nullptr;
  auto operator<=>(const Node&) const = default;
};

// The program as a graph in which equal parts, such as one call's tests on each ABI, exist once.
class DecisionGraph {
 public:
  explicit DecisionGraph(std::span<const sock_filter> program) : program_(program) {}

  const Node* for_abis(std::span<const uint32_t> abis) {
    const Node* root = for_abi(0);
    for (const uint32_t abi : abis) root = test(BPF_JEQ, abi, abi_operand, for_abi(abi), root);
    return root;
  }

 private:
  // From `first` up to the next span, all calls are decided alike.
  struct Span {
    uint32_t first;
    const Node* decision;
  };

  const Node* test(uint16_t code, uint32_t constant, Operand operand, const Node* yes, const Node* no) {
    if (yes == no) return yes;
    if (code == BPF_JEQ && constant == operand.mask && std::has_single_bit(constant))
      return test(BPF_JSET, constant, {operand.offset}, yes, no);
    if (code == BPF_JSET && no->code == BPF_JSET && no->operand == operand && no->yes == yes)
      return test(BPF_JSET, constant | no->constant, operand, yes, no->no);
    return &*nodes_.insert({code, constant, operand, yes, no}).first;
  }

  std::optional<uint32_t> known_value(Operand operand) const {
    if (operand == abi_operand) return abi_;
    if (operand == number_operand) return number_;
    return operand.mask == 0 ? std::optional(0U) : std::nullopt;
  }

  // What is left to decide from instruction `at` on, now that the ABI and the call's number are known.
  const Node* follow(size_t at, Operand held) {
    const Node*& node = followed_[{at, held}];
    if (node != nullptr) return node;
    const sock_filter& step = program_[at];
    if (step.code == BPF_RET) return node = &*nodes_.insert({BPF_RET, step.k}).first;
    if (step.code == load_word) return node = follow(at + 1, {step.k});
    if (step.code == (BPF_JMP | BPF_JA)) return node = follow(at + 1 + step.k, held);
    if (step.code == apply_mask && !known_value(held))
      return node = follow(at + 1, {held.offset, held.mask & step.k});
    const uint16_t code = step.code ^ BPF_JMP;
    if (code != BPF_JEQ && code != BPF_JGE && code != BPF_JGT)
      throw std::runtime_error("unknown instruction");
    const auto outcome = [&](bool holds) { return follow(at + 1 + (holds ? step.jt : step.jf), held); };
    if (const auto value = known_value(held))
      return node = outcome(*value == step.k ? code != BPF_JGT : *value > step.k && code != BPF_JEQ);
    return node = test(code, step.k, held, outcome(true), outcome(false));
  }

  const Node* for_abi(uint32_t abi) {
    // The decision can change only at a number that the program compares with, or just after.
    std::set<uint32_t> numbers{0};
    for (const sock_filter& step : program_) numbers.insert({step.k, step.k + 1});
    std::vector<Span> spans;
    abi_ = abi;
    for (const uint32_t number : numbers) {
      number_ = number;
      followed_.clear();
      const Node* decision = follow(0, {});
      if (spans.empty() || spans.back().decision != decision) spans.push_back({number, decision});
    }
    return search(spans);
  }

  const Node* search(std::vector<Span> spans) {
    constexpr size_t longest_chain = 16;
    if (spans.size() == 1) return spans[0].decision;
    // One test picks a lone call from between equal spans, where halving would take two.
    for (size_t at = 1; spans.size() <= longest_chain && at + 1 < spans.size(); ++at) {
      const Span lone = spans[at];
      if (spans[at + 1].first != lone.first + 1 || spans[at + 1].decision != spans[at - 1].decision) continue;
      spans.erase(spans.begin() + std::ptrdiff_t(at), spans.begin() + std::ptrdiff_t(at + 2));
      return test(BPF_JEQ, lone.first, number_operand, lone.decision, search(std::move(spans)));
    }
    const auto middle = spans.begin() + std::ssize(spans) / 2;
    return test(BPF_JGE, middle->first, number_operand, search({middle, spans.end()}),
                search({spans.begin(), middle}));
  }

  std::span<const sock_filter> program_;
  uint32_t abi_ = 0;
  uint32_t number_ = 0;
  std::set<Node> nodes_;
  std::map<std::pair<size_t, Operand>, const Node*> followed_;
};

// Jumps go only forwards, so the program is written from its end. A place counts from there.
class BackwardWriter {
 public:
  std::vector<sock_filter> program_for(const Node* root) {
    place_of(root, {});
    return {written_.rbegin(), written_.rend()};
  }

 private:
  uint32_t distance_to(size_t place) const { return static_cast<uint32_t>(written_.size() - place); }

  size_t write(sock_filter instruction) {
    written_.push_back(instruction);
    return written_.size();
  }

  size_t write_test(const Node* node) {
    // A conditional jump reaches 255 instructions, and each of these may add one.
    const auto within_reach = [this](size_t& place) {
      if (distance_to(place) >= UINT8_MAX) place = write(BPF_STMT(BPF_JMP | BPF_JA, distance_to(place)));
    };
    size_t& yes = place_of(node->yes, node->operand);
    size_t& no = place_of(node->no, node->operand);
    within_reach(yes);
    within_reach(no);
    return write(BPF_JUMP(BPF_JMP | node->code, node->constant, static_cast<uint8_t>(distance_to(yes)),
                          static_cast<uint8_t>(distance_to(no))));
  }

  size_t& place_of(const Node* node, Operand held) {
    const bool must_load = node->code != BPF_RET && held != node->operand;
    size_t& place = places_[{node, must_load}];
    if (place != 0) return place;
    if (!must_load)
      return place = node->code == BPF_RET ? write(BPF_STMT(BPF_RET, node->constant)) : write_test(node);
    if (const uint32_t gap = distance_to(place_of(node, node->operand)))
      write(BPF_STMT(BPF_JMP | BPF_JA, gap));
    if (node->operand.mask != UINT32_MAX) write(BPF_STMT(apply_mask, node->operand.mask));
    return place = write(BPF_STMT(load_word, node->operand.offset));
  }

  std::vector<sock_filter> written_;
  std::map<std::pair<const Node*, bool>, size_t> places_;
};

}  // namespace

std::vector<sock_filter> shrink_filter(std::span<const sock_filter> program, std::span<const uint32_t> abis) {
  DecisionGraph graph(program);
  return BackwardWriter().program_for(graph.for_abis(abis));
}

}  // namespace execgate
