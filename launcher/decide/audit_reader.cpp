#include "launcher/decide/audit_reader.hpp"

#include <boost/json/src.hpp>

#include "engine/base/byte_order_mark.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr int64_t readable_audit_version = 1;
// A command line of the kernel's greatest size, held twice and escaped throughout, stays below this.
constexpr size_t max_audit_line = size_t{128} << 20;

std::string_view text_in(const boost::json::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : std::string_view();
}

int64_t number_in(const boost::json::value& value) {
  return value.is_int64() ? value.get_int64() : 0;
}

template <typename Enum>
std::optional<Enum> enum_in(const boost::json::value& value, Enum last) {
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    if (name_of(static_cast<Enum>(index)) == text_in(value)) return static_cast<Enum>(index);
  }
  return std::nullopt;
}

// Uses its buffers, and the record's, again for each line. Boost.JSON reads several times as fast as
// nlohmann.
class RecordParser {
 public:
  Result<> parse(std::string_view line, AuditRecord& record) {
    boost::json::monotonic_resource memory(scratch_.data(), scratch_.size());
    boost::json::error_code error;
    parser_.reset(&memory);
    parser_.write(line, error);
    const boost::json::value value = error ? boost::json::value() : parser_.release();
    parser_.reset();
    if (!value.is_object()) return fail("not a JSON object");
    return fill(value.get_object(), record);
  }

 private:
  static Result<> fill(const boost::json::object& object, AuditRecord& record) {
    const boost::json::value absent;
    const auto field = [&](std::string_view name) -> const boost::json::value& {
      const auto* found = object.if_contains(name);
      return found != nullptr ? *found : absent;
    };
    const int64_t version = number_in(field("v"));
    if (version > readable_audit_version) {
      return Failure(Error{fmt::format("audit format {} needs a newer execgate", version), ENOTSUP});
    }
    record.run = text_in(field("run"));
    record.time = text_in(field("time"));
    record.type = AuditRecord::Type::decision;
    if (version == 1 && !record.run.empty() && field("decision").is_null() && field("kind").is_string()) {
      using enum AuditRecord::Type;
      record.type = field("kind") == "start" ? start : field("kind") == "end" ? end : other;
      record.workspace = text_in(field("workspace"));
      return {};
    }
    const auto kind = enum_in(field("kind"), ActionKind::http);
    const auto decision = enum_in(field("decision"), Decision::deny);
    const auto by = enum_in(field("by"), Basis::error);
    if (version < 1 || !kind || !decision || !by) return fail("not an audit record");
    record.kind = *kind;
    record.decision = *decision;
    record.by = *by;
    record.pid = static_cast<pid_t>(number_in(field("pid")));
    record.parent = static_cast<pid_t>(number_in(field("parent")));
    record.asked = field("asked") == true;
    record.traced = field("traced") == true;
    record.unguarded = field("unguarded") == true;
    record.truncated = field("truncated") == true;
    record.would_be = enum_in(field("wouldBe"), Decision::deny);
    record.would_be_rule = text_in(field("wouldBeRule"));
    record.approver = text_in(field("approver"));
    record.target = text_in(field("target"));
    record.rule = text_in(field("rule"));
    record.reason = text_in(field("reason"));
    record.scope = text_in(field("scope"));
    record.exe = text_in(field("exe"));
    record.cwd = text_in(field("cwd"));
    const auto* argv = field("argv").if_array();
    record.argv.resize(argv != nullptr ? argv->size() : 0);
    for (size_t index = 0; index < record.argv.size(); ++index) record.argv[index] = text_in((*argv)[index]);
    return {};
  }

  std::array<unsigned char, 16384> scratch_;
  boost::json::parser parser_;
};

class LogReader {
 public:
  LogReader(const std::string& path, const AuditVisitor& visit) : name_(printable(path)), visit_(visit) {}

  Result<> read(int fd) {
    std::string unread;
    std::array<char, 65536> block;
    while (const ssize_t count = ::read(fd, block.data(), block.size())) {
      if (count < 0) return system_failure(name_);
      size_t start = 0;
      size_t end = unread.size();
      unread.append(block.data(), static_cast<size_t>(count));
      for (; (end = unread.find('\n', end)) != std::string::npos; start = ++end) {
        TRY(take(std::string_view(unread).substr(start, end - start)));
      }
      unread.erase(0, start);
      if (unread.size() > max_audit_line) return fail("{}: line {} is over 128 MiB", name_, lines_ + 1);
    }
    const size_t skipped_whole = skipped_;
    TRY(take(unread));
    const bool only_torn = skipped_whole == 0 && unread.starts_with("{\"v\"");
    if (records_ == 0 && skipped_ > 0 && !only_torn) return fail("{}: not an audit log", name_);
    if (skipped_whole > 0) {
      report(fmt::format("{}: skipped {} line(s) with no audit record, from line {}", name_, skipped_whole,
                         first_skipped_));
    }
    return {};
  }

 private:
  Result<> take(std::string_view line) {
    if (++lines_ == 1) line = without_byte_order_mark(line);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) return {};
    if (const auto parsed = parser_.parse(line, record_)) {
      ++records_;
      visit_(record_, line);
    } else if (parsed.error().code == ENOTSUP) {
      return fail("{}: line {}: {}", name_, lines_, parsed.error().message);
    } else if (skipped_++ == 0) {
      first_skipped_ = lines_;
    }
    return {};
  }

  std::string name_;
  const AuditVisitor& visit_;
  RecordParser parser_;
  AuditRecord record_;
  size_t lines_ = 0;
  size_t records_ = 0;
  size_t skipped_ = 0;
  size_t first_skipped_ = 0;
};

}  // namespace

Result<AuditRecord> parse_audit_record(std::string_view line) {
  AuditRecord record;
  RecordParser parser;
  TRY(parser.parse(line, record));
  return record;
}

Result<> read_audit_log(const std::string& path, const AuditVisitor& visit_decision,
                        const AuditVisitor& visit_other) {
  const AuditVisitor visit = [&](const AuditRecord& record, std::string_view line) {
    const AuditVisitor& chosen = record.type == AuditRecord::Type::decision ? visit_decision : visit_other;
    if (chosen) chosen(record, line);
  };
  if (path == "-") return LogReader("stdin", visit).read(STDIN_FILENO);
  const Fd newer = TRY(open_file(path, O_RDONLY));
  if (const auto older = open_file(path + ".1", O_RDONLY))
    TRY(LogReader(path + ".1", visit).read(older->get()));
  return LogReader(path, visit).read(newer.get());
}

}  // namespace execgate
