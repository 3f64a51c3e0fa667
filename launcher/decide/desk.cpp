#include "launcher/decide/desk.hpp"

#include <algorithm>
#include <map>

#include "launcher/base/io.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

constexpr auto unattended_wait = std::chrono::seconds(30);
constexpr auto wait_for_a_group = std::chrono::seconds(300);
constexpr size_t max_hint_length = 2000;

bool are_identical(const Question& one, const Question& other) {
  return one.id == other.id && one.cwd == other.cwd && one.exe == other.exe &&
         one.reserved_for == other.reserved_for && one.details.variables == other.details.variables &&
         !one.details.has_unseen_code;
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

bool may_approve(const std::optional<Person>& person, const Question& question) {
  if (question.reserved_for.empty()) return !person || owns_this_run(*person);
  return person && person->uid != ::geteuid() &&
         (person->uid == 0 || is_in_any_group(*person, question.reserved_for));
}

// The run's user sees a reserved question, and can reject it; but the prompt does not stop the agent for it.
bool is_shown(const std::optional<Person>& person, const Question& question) {
  return may_approve(person, question) || (person && owns_this_run(*person));
}

std::string those_reserved(const Question& question) {
  return "another member of the group " + join(question.reserved_for, " or ");
}

void say_how_to_answer(const Question& question, std::chrono::duration<double> left,
                       const Desk::Options& options) {
  if (left.count() <= 0) return;
  const std::string id = question.id.size() < max_hint_length ? shell_quoted(question.id) : "ID";
  if (!question.reserved_for.empty()) {
    return report(
        fmt::format("waiting {:g} s for approval by {}, with execgate watch, or execgate approve {}",
                    left.count(), those_reserved(question), id));
  }
  report(fmt::format(
      "waiting {:g} s for approval. Answer from another terminal: execgate watch, or execgate approve {}{}",
      left.count(), options.control_hint, id));
}

}  // namespace

bool is_in_any_group(const Person& person, const Words& groups) {
  return std::ranges::any_of(groups, [&](const std::string& name) {
    const auto id = group_id(name);
    return id && std::ranges::count(person.groups, *id) > 0;
  });
}

bool owns_this_run(const Person& person) {
  return person.uid == 0 || person.uid == ::geteuid();
}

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

bool Desk::is_attended(const Question& question) const {
  return std::ranges::any_of(
      approvers_, [&](const Approver* approver) { return may_approve(approver->person(), question); });
}

void Desk::each_approver(const Question& question, const std::function<void(Approver&)>& visit) {
  for (Approver* approver : std::vector(approvers_)) {
    if (std::ranges::count(approvers_, approver) > 0 && is_shown(approver->person(), question))
      visit(*approver);
  }
}

Subscription Desk::attach(Approver& approver) {
  approvers_.push_back(&approver);
  for (const PendingPtr& pending : std::list(pending_)) {
    if (pending->raised && is_shown(approver.person(), pending->question))
      approver.requested(pending->question);
  }
  return Subscription([this, &approver, person = approver.person()] {
    std::erase(approvers_, &approver);
    for (const PendingPtr& pending : pending_) {
      if (!may_approve(person, pending->question) || is_attended(pending->question)) continue;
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
    if (pending->raised && is_shown({}, pending->question)) questions.push_back(pending->question);
  }
  return questions;
}

std::optional<Answer> Desk::earlier_approval(const Question& question) {
  if (!question.offers(Scope::run)) return std::nullopt;
  const Approval wanted = approval_of(question);
  const auto earlier = approved_for_run_.find(wanted);
  // The user's own may be from before the question was reserved.
  if (earlier != approved_for_run_.end() && (question.reserved_for.empty() || earlier->second != ::geteuid()))
    return Answer{true, Scope::run, "", earlier->second};
  if (!question.always_offered) return std::nullopt;
  // Read each time, so that adding or removing one takes effect in live runs. Unreadable, it approves
  // nothing.
  const auto saved = saved_.list();
  if (!saved) report(saved.error().message);
  const auto covers = [&](const Approval& approval) { return approval.covers(wanted); };
  if (!saved) return std::nullopt;
  if (std::ranges::any_of(*saved, covers)) return Answer{true, Scope::always};
  const bool has_prefix =
      question.offers(Scope::prefix) && std::ranges::count(*saved, prefix_approval_of(question)) > 0;
  return has_prefix ? std::optional(Answer{true, Scope::prefix}) : std::nullopt;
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
  if (const auto earlier = earlier_approval(question)) return close(pending, Ending::answered, *earlier);
  pending->raised = true;
  // The time spent behind others of its id counts, or a crowd would wait one time-out each.
  start_clock(pending,
              std::chrono::floor<std::chrono::seconds>(EventLoop::Clock::now() - pending->first_asked));
  each_approver(question, [&](Approver& approver) {
    if (pending->raised) approver.requested(question);
  });
}

void Desk::start_clock(const PendingPtr& pending, std::chrono::seconds waited) {
  const auto limit =
      options_.timeout.value_or(pending->question.reserved_for.empty() ? unattended_wait : wait_for_a_group) -
      waited;
  pending->deadline = EventLoop::Clock::now() + limit;
  pending->hinted = !is_attended(pending->question);
  if (pending->hinted) say_how_to_answer(pending->question, limit, options_);
  pending->overdue = false;
  pending->timer = loop_.after(limit, [this, weak = std::weak_ptr(pending)] {
    const PendingPtr late = weak.lock();
    late->overdue = true;
    if (options_.timeout || !is_attended(late->question)) close(late, Ending::timed_out, {});
  });
}

Result<> Desk::answer(const std::string& id, const Answer& answer, const std::optional<Person>& from) {
  const auto found = std::ranges::find_if(
      pending_, [&](const auto& open) { return open->raised && open->question.id == id; });
  if (found == pending_.end() || !is_shown(from, (*found)->question)) return fail("no such question is open");
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): close() removes the list's own
  const PendingPtr pending = *found;
  if (answer.approved && !may_approve(from, pending->question))
    return fail("the organisation reserves this question for {}", those_reserved(pending->question));
  Answer given = answer;
  given.by = from ? from->uid : ::geteuid();
  if (!pending->question.offers(given.scope)) given.scope = Scope::once;
  if (given.approved && given.scope == Scope::prefix) TRY(saved_.add(prefix_approval_of(pending->question)));
  if (given.approved && given.scope == Scope::always) TRY(saved_.add(approval_of(pending->question)));
  if (given.approved && given.scope == Scope::run)
    approved_for_run_[approval_of(pending->question)] = *given.by;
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
    each_approver(pending->question,
                  [&](Approver& approver) { approver.resolved(pending->question, ending, answer); });
  }
  for (const auto& [asker, reply] : askers) reply(ending, answer);
  const auto next =
      std::ranges::find(pending_, pending->question.id, [](const auto& open) { return open->question.id; });
  if (next != pending_.end() && !(*next)->raised) {
    (*next)->timer = loop_.after({}, [this, weak = std::weak_ptr(*next)] { raise(weak.lock()); });
  }
}

}  // namespace execgate
