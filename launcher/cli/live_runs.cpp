#include "launcher/cli/live_runs.hpp"

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

Result<LiveRun> connect_to_run(const std::string& control) {
  auto client = TRY(ControlClient::connect(control));
  LiveRun run{control, std::move(client)};
  TRY(run.client.request_acknowledgement());
  TRY(read_to_acknowledgement(run));
  return run;
}

Result<Reloaded> reload(const std::string& control, ControlClient client) {
  LiveRun run{control, std::move(client)};
  TRY(run.client.request_reload());
  TRY(read_to_acknowledgement(run));
  if (!run.reloaded) return fail("it is of an older release; restart it");
  return *run.reloaded;
}

}  // namespace

Result<std::string> read_to_acknowledgement(LiveRun& run) {
  while (true) {
    for (ControlEvent& event : TRY(run.client.receive())) {
      if (const auto* done = std::get_if<Acknowledged>(&event)) return done->error;
      if (auto* raised = std::get_if<QuestionRaised>(&event)) run.questions.push_back(std::move(*raised));
      if (auto* reloaded = std::get_if<Reloaded>(&event)) run.reloaded = std::move(*reloaded);
      if (const auto* resolved = std::get_if<QuestionResolved>(&event)) {
        std::erase_if(run.questions, [&](const auto& open) { return open.question.id == resolved->id; });
      }
    }
  }
}

Result<std::vector<LiveRun>> live_runs(const std::string& control) {
  std::vector<LiveRun> runs;
  for (const std::string& socket : answerable_sockets(control)) {
    auto run = connect_to_run(socket);
    if (run) {
      runs.push_back(std::move(*run));
    } else if (!control.empty()) {
      return fail("cannot reach the run: {}", run.error().message);
    } else if (run.error().code == ETIMEDOUT) {
      report(fmt::format("{}: {}", printable(socket), run.error().message));
    }
  }
  return runs;
}

void reload_live_runs() {
  for (const std::string& socket : control_sockets("")) {
    auto client = ControlClient::connect(socket);
    if (!client) continue;  // its run has ended
    const auto reloaded = reload(socket, std::move(*client));
    if (!reloaded && reloaded.error().code == ETIMEDOUT) {
      fmt::print("the run at {} is stopped; it takes this up when it goes on\n", printable(socket));
    } else if (!reloaded) {
      fmt::print("did not reach the run at {}: {}\n", printable(socket), reloaded.error().message);
    } else {
      fmt::print("reached the run {}\n", printable(reloaded->run));
      for (const std::string& line : reloaded->left) fmt::print("  {}\n", printable(line));
    }
  }
}

}  // namespace execgate
