#include "launcher/decide/desk.hpp"

#include <algorithm>
#include <map>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr auto unattended_wait = std::chrono::seconds(30);
constexpr size_t max_hint_length = 2000;

bool are_identical(const Question& one, const Question& other) {
  return one.id == other.id && one.cwd == other.cwd && one.exe == other.exe &&
         one.details.variables == other.details.variables && !one.details.has_unseen_code;
}

// What a command does depends on where it runs, as `find . -delete` does, and on its variables.
Approval approval_of(const Question& question) {
  if (question.kind != ActionKind::command) return {question.id};
  return {question.id, question.cwd, join(question.details.variables, " ")};
}

// Answering the default, or one rule, says nothing about another rule.
Approval prefix_approval_of(const Question& question) {
  Words conditions = question.details.variables;
  if (!question.rule.empty()) conditions.push_back("for the rule " + shell_quoted(question.rule));
  return {"execgate:prefix:" + question.details.prefix, std::nullopt, join(conditions, " ")};
}

void say_how_to_answer(const Question& question, std::chrono::duration<double> left,
                       const Desk::Options& options) {
  if (left.count() <= 0) return;
  report(fmt::format(
      "waiting {:g} s for approval. Answer from another terminal: execgate watch, or execgate approve {}{}",
      left.count(), options.control_hint,
      question.id.size() < max_hint_length ? shell_quoted(question.id) : "ID"));
}

}  // namespace

// Questions that differ but have one id are raised one after the other, so that an answer is never ambiguous.
struct Desk::Pending {
  Question question;
  std::map<size_t, Reply> askers{};
  size_t last_asker = 0;
  EventLoop::Clock::time_point first_asked = EventLoop::Clock::now();
  EventLoop::Clock::time_point deadline{};
  bool raised = false;
  bool hinted = false;
  bool overdue = false;
  Subscription timer{};
};

Desk::Desk(EventLoop& loop, SavedApprovals saved, Options options)
    : loop_(loop), saved_(std::move(saved)), options_(std::move(options)) {}

Desk::~Desk() = default;

void Desk::each_approver(const std::function<void(Approver&)>& visit) {
  for (Approver* approver : std::vector(approvers_)) {
    if (std::ranges::count(approvers_, approver) > 0) visit(*approver);
  }
}

Subscription Desk::attach(Approver& approver) {
  approvers_.push_back(&approver);
  for (const PendingPtr& pending : std::list(pending_)) {
    if (pending->raised) approver.requested(pending->question);
  }
  return Subscription([this, &approver] {
    std::erase(approvers_, &approver);
    if (!approvers_.empty()) return;
    for (const PendingPtr& pending : pending_) {
      if (pending->overdue) start_clock(pending);
      if (!pending->raised || std::exchange(pending->hinted, true)) continue;
      const auto left = std::chrono::ceil<std::chrono::seconds>(pending->deadline - EventLoop::Clock::now());
      say_how_to_answer(pending->question, left, options_);
    }
  });
}

std::vector<Question> Desk::open_questions() const {
  std::vector<Question> questions;
  for (const PendingPtr& pending : pending_) {
    if (pending->raised) questions.push_back(pending->question);
  }
  return questions;
}

std::optional<Scope> Desk::earlier_approval(const Question& question) {
  if (!question.offers(Scope::run)) return std::nullopt;
  const Approval wanted = approval_of(question);
  if (approved_for_run_.contains(wanted)) return Scope::run;
  if (!question.always_offered) return std::nullopt;
  // Read each time, so that adding or removing one takes effect in live runs. Unreadable, it approves
  // nothing.
  const auto saved = saved_.list();
  if (!saved) report(saved.error().message);
  const auto covers = [&](const Approval& approval) { return approval.covers(wanted); };
  if (!saved) return std::nullopt;
  if (std::ranges::any_of(*saved, covers)) return Scope::always;
  const bool has_prefix =
      question.offers(Scope::prefix) && std::ranges::count(*saved, prefix_approval_of(question)) > 0;
  return has_prefix ? std::optional(Scope::prefix) : std::nullopt;
}

Result<Subscription> Desk::ask(Question question, Reply reply) {
  if (waiting_ >= max_waiting) return fail("{} actions are already waiting for an answer", max_waiting);
  auto found = std::ranges::find_if(
      pending_, [&](const auto& open) { return are_identical(open->question, question); });
  if (found == pending_.end()) {
    found = pending_.insert(pending_.end(), std::make_shared<Pending>(Pending{std::move(question)}));
    (*found)->timer = loop_.after({}, [this, pending = std::weak_ptr(*found)] { raise(pending.lock()); });
  }
  const size_t asker = ++(*found)->last_asker;
  (*found)->askers[asker] = std::move(reply);
  ++waiting_;
  return Subscription([this, asker, weak = std::weak_ptr(*found)] {
    const PendingPtr pending = weak.lock();
    if (!pending || !pending->askers.extract(asker)) return;
    --waiting_;
    if (pending->askers.empty()) close(pending, Ending::withdrawn, {});
  });
}

void Desk::raise(const PendingPtr& pending) {
  const Question& question = pending->question;
  if (std::ranges::any_of(
          pending_, [&](const auto& open) { return open->raised && open->question.id == question.id; })) {
    return;
  }
  if (const auto scope = earlier_approval(question)) return close(pending, Ending::answered, {true, *scope});
  pending->raised = true;
  // The time spent behind others of its id counts, or a crowd would wait one time-out each.
  start_clock(pending,
              std::chrono::floor<std::chrono::seconds>(EventLoop::Clock::now() - pending->first_asked));
  each_approver([&](Approver& approver) {
    if (pending->raised) approver.requested(question);
  });
}

void Desk::start_clock(const PendingPtr& pending, std::chrono::seconds waited) {
  const auto limit = options_.timeout.value_or(unattended_wait) - waited;
  pending->deadline = EventLoop::Clock::now() + limit;
  pending->hinted = approvers_.empty();
  if (pending->hinted) say_how_to_answer(pending->question, limit, options_);
  pending->overdue = false;
  pending->timer = loop_.after(limit, [this, weak = std::weak_ptr(pending)] {
    const PendingPtr late = weak.lock();
    late->overdue = true;
    if (options_.timeout || approvers_.empty()) close(late, Ending::timed_out, {});
  });
}

Result<> Desk::answer(const std::string& id, const Answer& answer) {
  const auto found = std::ranges::find_if(
      pending_, [&](const auto& open) { return open->raised && open->question.id == id; });
  if (found == pending_.end()) return fail("no such question is open");
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): close() removes the list's own
  const PendingPtr pending = *found;
  Answer given = answer;
  if (!pending->question.offers(given.scope)) given.scope = Scope::once;
  if (given.approved && given.scope == Scope::prefix) TRY(saved_.add(prefix_approval_of(pending->question)));
  if (given.approved && given.scope == Scope::always) TRY(saved_.add(approval_of(pending->question)));
  if (given.approved && given.scope == Scope::run) approved_for_run_.insert(approval_of(pending->question));
  close(pending, Ending::answered, given);
  return {};
}

void Desk::withdraw_all() {
  while (!pending_.empty()) {
    const PendingPtr pending = pending_.front();
    waiting_ -= std::exchange(pending->askers, {}).size();
    close(pending, Ending::withdrawn, {});
  }
}

void Desk::close(const PendingPtr& pending, Ending ending, const Answer& answer) {
  pending_.remove(pending);
  pending->timer = {};
  const auto askers = std::exchange(pending->askers, {});
  waiting_ -= askers.size();
  if (std::exchange(pending->raised, false)) {
    each_approver([&](Approver& approver) { approver.resolved(pending->question, ending, answer); });
  }
  for (const auto& [asker, reply] : askers) reply(ending, answer);
  const auto next =
      std::ranges::find(pending_, pending->question.id, [](const auto& open) { return open->question.id; });
  if (next != pending_.end() && !(*next)->raised) {
    (*next)->timer = loop_.after({}, [this, weak = std::weak_ptr(*next)] { raise(weak.lock()); });
  }
}

}  // namespace execgate
