#pragma once

#include <list>
#include <map>

#include "launcher/base/event_loop.hpp"
#include "launcher/decide/question.hpp"
#include "launcher/state/saved_approvals.hpp"

namespace execgate {

bool is_in_any_group(const Person& person, const Words& groups);
// The user whose run this is, or root.
bool owns_this_run(const Person& person);

// Holds the open questions, shows them to approvers, and remembers answers that last.
class Desk {
 public:
  using Reply = std::function<void(Ending, const Answer&)>;
  static constexpr size_t max_waiting = 2000;

  struct Options {
    std::optional<EventLoop::Clock::duration> timeout;  // --ask-timeout
    std::string control_hint;                           // what to add to `execgate approve`
  };
  Desk(EventLoop& loop, SavedApprovals saved, Options options);
  ~Desk();

  // The approver is shown the open questions at once. It may answer from inside its callbacks.
  [[nodiscard]] Subscription attach(Approver& approver);
  // An error where no such question is open, or "always" could not be saved.
  Result<> answer(const std::string& id, const Answer& answer, const std::optional<Person>& from = {});
  // Those for the run's own terminal.
  std::vector<Question> open_questions() const;

  // An earlier approval that still stands.
  std::optional<Answer> earlier_approval(const Question& question);
  // `reply` runs later, never from inside this call. Ending the subscription withdraws the asker.
  Result<Subscription> ask(Question question, Reply reply);
  // For the end of the run, while the gates and the approvers still exist.
  void withdraw_all();

 private:
  struct Pending;
  using PendingPtr = std::shared_ptr<Pending>;
  void raise(const PendingPtr& pending);
  void start_clock(const PendingPtr& pending, std::chrono::seconds waited = {});
  void close(const PendingPtr& pending, Ending ending, const Answer& answer);
  bool is_attended(const Question& question) const;
  void each_approver(const Question& question, const std::function<void(Approver&)>& visit);

  EventLoop& loop_;
  SavedApprovals saved_;
  Options options_;
  std::list<PendingPtr> pending_;
  std::vector<Approver*> approvers_;
  std::map<Approval, uid_t> approved_for_run_;  // and by whom
  size_t waiting_ = 0;
};

}  // namespace execgate
