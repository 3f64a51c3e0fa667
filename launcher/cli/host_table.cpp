#include "launcher/cli/host_table.hpp"

#include <algorithm>

#include "launcher/decide/decision_text.hpp"
#include "launcher/terminal/layout.hpp"

namespace execgate {

void HostTable::add(const AuditRecord& record) {
  if (record.kind != ActionKind::network) return;
  Row& row = rows_[record.target];
  row.target = record.target;
  ++(record.decision == Decision::allow ? row.allowed : row.denied);
  if (record.asked) ++row.asked;
  row.last_time = record.time;
  row.last_cause = DecisionText::of(record).cause;
}

std::vector<HostTable::Row> HostTable::rows(bool only_denied) const {
  std::vector<Row> rows;
  for (const auto& [target, row] : rows_) {
    if (!only_denied || row.denied > 0) rows.push_back(row);
  }
  std::ranges::sort(rows, [](const Row& a, const Row& b) {
    return std::forward_as_tuple(b.allowed + b.denied, a.target) <
           std::forward_as_tuple(a.allowed + a.denied, b.target);
  });
  return rows;
}

std::string HostTable::as_text(const std::vector<Row>& rows, bool colour) {
  constexpr std::string_view layout = "{:{}}  {:>7}  {:>7}  {:>7}  {}";
  constexpr size_t widest_padded = 60;
  size_t width = 4;
  for (const Row& row : rows) width = std::max(width, std::min(row.target.size(), widest_padded));
  std::string out =
      fmt::format(layout, "HOST", width, "ALLOWED", "DENIED", "ASKED", "LAST DECIDED BY") + '\n';
  for (const Row& row : rows) {
    const auto line =
        fmt::format(layout, printable(row.target), width, row.allowed, row.denied, row.asked, row.last_cause);
    out.append(colour && row.denied > 0 ? styled(Style::red, line) : line) += '\n';
  }
  return out;
}

std::string HostTable::as_json_lines(const std::vector<Row>& rows) {
  std::string out;
  for (const Row& row : rows) {
    out +=
        fmt::format(R"({{"target":{},"allowed":{},"denied":{},"asked":{},"last":{}}})",
                    json_string(row.target), row.allowed, row.denied, row.asked, json_string(row.last_time));
    out += '\n';
  }
  return out;
}

}  // namespace execgate
