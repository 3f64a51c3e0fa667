#include "launcher/cli/process_tree.hpp"

#include "launcher/decide/decision_text.hpp"
#include "launcher/terminal/layout.hpp"

namespace execgate {
namespace {

// Deeper commands are drawn at this depth, so that the output grows only as the log does.
constexpr size_t max_drawn_depth = 24;
constexpr size_t columns_per_level = 3;
// A command goes under the one that it replaced in the same process. After this long, the pid may be reused.
constexpr size_t max_records_between_execs = 1000;
constexpr size_t least_columns_for_action = 30;

}  // namespace

ProcessTree::Index ProcessTree::parent_of(const AuditRecord& record) const {
  const auto same = running_.find(record.pid);
  if (record.kind == ActionKind::command && same != running_.end() && same->second.parent == record.parent &&
      nodes_.size() - same->second.node < max_records_between_execs) {
    return same->second.node;
  }
  const auto starter = running_.find(record.parent);
  return starter == running_.end() ? 0 : starter->second.node;
}

void ProcessTree::add(const AuditRecord& record) {
  const Index parent = parent_of(record);
  const auto text = DecisionText::of(record);
  Node node{.text = fmt::format("{}\n{}\n{}\n", text.clock, text.action, text.cause),
            .parent = parent,
            .denied = record.decision == Decision::deny,
            .asked = record.asked || record.would_be,
            .routine = is_routine(record)};
  node.leads_to_denial = node.denied || record.would_be;

  const Index before = nodes_[parent].last_child;
  const auto without_clock = [](std::string_view all) { return all.substr(all.find('\n')); };
  if (before != 0 && record.kind != ActionKind::command && nodes_[before].denied == node.denied &&
      without_clock(nodes_[before].text) == without_clock(node.text)) {
    ++nodes_[before].repeats;
    return;
  }
  const auto index = static_cast<Index>(nodes_.size());
  (before == 0 ? nodes_[parent].first_child : nodes_[before].next_sibling) = index;
  nodes_[parent].last_child = index;
  if (record.kind == ActionKind::command && !node.denied) running_[record.pid] = {index, record.parent};
  for (Index above = parent; node.leads_to_denial && !nodes_[above].leads_to_denial;
       above = nodes_[above].parent) {
    nodes_[above].leads_to_denial = true;
  }
  nodes_.push_back(std::move(node));
}

std::string ProcessTree::line_of(const Node& node, std::string_view branches, size_t indent,
                                 const Format& format) {
  const auto parts = split(node.text, '\n');
  const std::string_view clock = parts.front();
  std::string action(parts.size() > 2 ? parts[1] : "");
  std::string cause = node.repeats == 1 ? fmt::format("({})", parts.back())
                                        : fmt::format("({}; {} times)", parts.back(), node.repeats);
  const std::string_view verdict = node.denied ? "deny " : "allow";
  if (format.columns != 0 && !node.denied) {
    const size_t taken = clock.size() + verdict.size() + indent + cause.size() + 5;
    action = clipped(action, std::max(format.columns, taken + least_columns_for_action) - taken);
  }
  if (!format.colour) return fmt::format("{} {}  {}{}  {}\n", clock, verdict, branches, action, cause);
  const Style style = node.denied    ? Style::red
                      : node.asked   ? Style::yellow
                      : node.routine ? Style::dim
                                     : Style::green;
  const bool stands_out = node.denied || node.asked;
  return fmt::format("{} {}  {}{}  {}\n", styled(Style::dim, clock), styled(style, verdict),
                     styled(Style::dim, branches), stands_out ? styled(style, action) : action,
                     styled(stands_out ? style : Style::dim, cause));
}

void ProcessTree::print(const Format& format, const std::function<void(std::string_view)>& write_line) const {
  const auto first_shown = [&](Index index) {
    while (index != 0 && format.only_denied && !nodes_[index].leads_to_denial)
      index = nodes_[index].next_sibling;
    return index;
  };
  // For each level, the next node to print there.
  std::vector<Index> pending{first_shown(nodes_[0].first_child)};
  std::string branches;
  while (!pending.empty()) {
    if (pending.back() == 0) {
      pending.pop_back();
      continue;
    }
    const Node& node = nodes_[pending.back()];
    pending.back() = first_shown(node.next_sibling);
    const size_t depth = std::min(pending.size() - 1, max_drawn_depth);
    branches.clear();
    for (size_t level = 1; level < depth; ++level) branches += pending[level] != 0 ? "│  " : "   ";
    if (depth > 0) branches += pending.back() != 0 ? "├─ " : "└─ ";
    write_line(line_of(node, branches, depth * columns_per_level, format));
    pending.push_back(first_shown(node.first_child));
  }
}

}  // namespace execgate
