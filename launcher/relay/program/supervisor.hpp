#pragma once

#include <functional>
#include <map>
#include <utility>

#include "launcher/base/fd.hpp"
#include "launcher/relay/protocol/messages.hpp"

namespace execgate::relay {

// The relay's end of its socket to the supervisor.
class Supervisor {
 public:
  static constexpr int socket = 0;
  using OnVerdict = std::function<void(const Verdict&)>;

  // May wait for room, which is safe since the supervisor never waits for the relay to read.
  static void tell(const Report& report);
  // A job has one open question at a time.
  void ask(uint64_t job, const Report& question, OnVerdict on_verdict);
  void withdraw(uint64_t job) { questions_.extract(job); }
  void withdraw_all() { std::exchange(questions_, {}); }
  void take(const Verdict& verdict, Fd attached);
  // While a verdict is being taken: the socket that came with it.
  Fd take_attached() { return std::move(attached_); }

 private:
  std::map<uint64_t, OnVerdict> questions_;
  Fd attached_;
};

// Notes when a connection is over, whoever has it by then.
class Job {
 public:
  explicit Job(uint64_t number) : number_(number) {}
  Job(Job&& other) noexcept : number_(std::exchange(other.number_, 0)) {}
  ~Job() {
    resets_.erase(number_);
    if (number_ != 0) closed_.push_back(number_);
  }
  uint64_t number() const { return number_; }

  // Whoever has the job says how to reset its connection.
  void on_cancel(std::function<void()> reset) const { resets_[number_] = std::move(reset); }
  static void cancel(uint64_t number) {
    if (const auto reset = resets_.extract(number)) reset.mapped()();
  }

  static bool any_has_closed() { return !closed_.empty(); }
  static void report_closed();

 private:
  static inline std::vector<uint64_t> closed_;
  static inline std::map<uint64_t, std::function<void()>> resets_;
  uint64_t number_;
};

}  // namespace execgate::relay
