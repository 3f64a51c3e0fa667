#include "launcher/decide/desk.hpp"

#include <algorithm>
#include <map>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr auto unattended_wait = std::chrono::seconds(30);
constexpr size_t longest_hint = 2000;

bool are_identical(const Question& one, const Question& other) {
  return one.id == other.id && one.cwd == other.cwd && one.exe == other.exe;
}

void say_how_to_answer(const Question& question, std::chrono::duration<double> left,
                       const Desk::Options& options) {
  if (left.count() <= 0) return;
  report(fmt::format(
      "waiting {:g} s for approval. Answer from another terminal: execgate watch, or execgate approve {}{}",
      left.count(), options.control_hint,
      question.id.size() < longest_hint ? shell_quoted(question.id) : "ID"));
}

}  // namespace

// Questions that differ but have one id are raised one after the other, so that an answer is never ambiguous.
struct Desk::Matter {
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
  for (const MatterPtr& matter : std::list(matters_)) {
    if (matter->raised) approver.requested(matter->question);
  }
  return Subscription([this, &approver] {
    std::erase(approvers_, &approver);
    if (!approvers_.empty()) return;
    for (const MatterPtr& matter : matters_) {
      if (matter->overdue) start_clock(matter);
      if (!matter->raised || std::exchange(matter->hinted, true)) continue;
      const auto left = std::chrono::ceil<std::chrono::seconds>(matter->deadline - EventLoop::Clock::now());
      say_how_to_answer(matter->question, left, options_);
    }
  });
}

std::vector<Question> Desk::open_questions() const {
  std::vector<Question> questions;
  for (const MatterPtr& matter : matters_) {
    if (matter->raised) questions.push_back(matter->question);
  }
  return questions;
}

std::optional<Scope> Desk::standing_approval(const Question& question) {
  if (approved_for_run_.contains(question.id)) return Scope::run;
  if (!question.always_offered) return std::nullopt;
  // Read each time, so that adding or removing one takes effect in live runs. Unreadable, it approves
  // nothing.
  const auto saved = saved_.list();
  if (!saved) report(saved.error().message);
  return saved && std::ranges::count(*saved, question.id) > 0 ? std::optional(Scope::always) : std::nullopt;
}

Result<Subscription> Desk::ask(Question question, Reply reply) {
  if (waiting_ >= most_waiting) return fail("{} actions are already waiting for an answer", most_waiting);
  auto found = std::ranges::find_if(
      matters_, [&](const auto& open) { return are_identical(open->question, question); });
  if (found == matters_.end()) {
    found = matters_.insert(matters_.end(), std::make_shared<Matter>(Matter{std::move(question)}));
    (*found)->timer = loop_.after({}, [this, matter = std::weak_ptr(*found)] { raise(matter.lock()); });
  }
  const size_t asker = ++(*found)->last_asker;
  (*found)->askers[asker] = std::move(reply);
  ++waiting_;
  return Subscription([this, asker, weak = std::weak_ptr(*found)] {
    const MatterPtr matter = weak.lock();
    if (!matter || !matter->askers.extract(asker)) return;
    --waiting_;
    if (matter->askers.empty()) close(matter, Ending::withdrawn, {});
  });
}

void Desk::raise(const MatterPtr& matter) {
  const Question& question = matter->question;
  if (std::ranges::any_of(
          matters_, [&](const auto& open) { return open->raised && open->question.id == question.id; })) {
    return;
  }
  if (const auto scope = standing_approval(question)) return close(matter, Ending::answered, {true, *scope});
  matter->raised = true;
  // The time spent behind others of its id counts, or a crowd would wait one time-out each.
  start_clock(matter,
              std::chrono::floor<std::chrono::seconds>(EventLoop::Clock::now() - matter->first_asked));
  each_approver([&](Approver& approver) {
    if (matter->raised) approver.requested(question);
  });
}

void Desk::start_clock(const MatterPtr& matter, std::chrono::seconds waited) {
  const auto limit = options_.timeout.value_or(unattended_wait) - waited;
  matter->deadline = EventLoop::Clock::now() + limit;
  matter->hinted = approvers_.empty();
  if (matter->hinted) say_how_to_answer(matter->question, limit, options_);
  matter->overdue = false;
  matter->timer = loop_.after(limit, [this, weak = std::weak_ptr(matter)] {
    const MatterPtr late = weak.lock();
    late->overdue = true;
    if (options_.timeout || approvers_.empty()) close(late, Ending::timed_out, {});
  });
}

Result<> Desk::answer(const std::string& id, const Answer& answer) {
  const auto found = std::ranges::find_if(
      matters_, [&](const auto& open) { return open->raised && open->question.id == id; });
  if (found == matters_.end()) return fail("no such question is open");
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): close() removes the list's own
  const MatterPtr matter = *found;
  Answer given = answer;
  if (given.scope == Scope::always && !matter->question.always_offered) given.scope = Scope::once;
  if (given.approved && given.scope == Scope::always) TRY(saved_.add(id));
  if (given.approved && given.scope == Scope::run) approved_for_run_.insert(id);
  close(matter, Ending::answered, given);
  return {};
}

void Desk::withdraw_all() {
  while (!matters_.empty()) {
    const MatterPtr matter = matters_.front();
    waiting_ -= std::exchange(matter->askers, {}).size();
    close(matter, Ending::withdrawn, {});
  }
}

void Desk::close(const MatterPtr& matter, Ending ending, const Answer& answer) {
  matters_.remove(matter);
  matter->timer = {};
  const auto askers = std::exchange(matter->askers, {});
  waiting_ -= askers.size();
  if (std::exchange(matter->raised, false)) {
    each_approver([&](Approver& approver) { approver.resolved(matter->question, ending, answer); });
  }
  for (const auto& [asker, reply] : askers) reply(ending, answer);
  const auto next =
      std::ranges::find(matters_, matter->question.id, [](const auto& open) { return open->question.id; });
  if (next != matters_.end() && !(*next)->raised) {
    (*next)->timer = loop_.after({}, [this, weak = std::weak_ptr(*next)] { raise(weak.lock()); });
  }
}

}  // namespace execgate
