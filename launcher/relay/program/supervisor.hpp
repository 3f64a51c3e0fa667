#pragma once

#include <functional>
#include <map>
#include <utility>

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
  void take(const Verdict& verdict);

 private:
  std::map<uint64_t, OnVerdict> questions_;
};

// Tells the supervisor when a connection is over, whoever has it by then.
class Job {
 public:
  explicit Job(uint64_t number) : number_(number) {}
  Job(Job&& other) noexcept : number_(std::exchange(other.number_, 0)) {}
  ~Job() {
    if (number_ != 0) Supervisor::tell(Closed{number_});
  }
  uint64_t number() const { return number_; }

 private:
  uint64_t number_;
};

}  // namespace execgate::relay
