#include "launcher/decide/arbiter.hpp"

#include <algorithm>

#include "engine/policy/remedy.hpp"
#include "launcher/kernel/listener.hpp"

namespace execgate {
namespace {

constexpr size_t max_shown_bytes = 600;

struct Asked {
  Action action;
  Ruling ruling;
  Arbiter::OnVerdict on_verdict;
};

std::string shortened(std::string_view text) {
  return printable(text.substr(0, max_shown_bytes)) + (text.size() > max_shown_bytes ? "..." : "");
}

// The model knows that it ran a shell, but not what make or a test runner started.
bool is_chain_worth_naming(const Words& chain) {
  const auto is_shell = [](const std::string& name) {
    return name == "sh" || name == "bash" || name == "dash" || name == "zsh";
  };
  return !chain.empty() && !(is_shell(chain.back()) && std::all_of(chain.begin() + 1, chain.end(), is_shell));
}

std::string refusal_text(const Action& action, const Ruling& ruling) {
  const char* verb = std::array{"", "connect to ", "write to ", ""}.at(static_cast<size_t>(action.kind));
  std::string text = fmt::format("denied: {}{}", verb, shortened(action.target));
  if (!ruling.rule.empty()) {
    text += fmt::format(" (rule \"{}\")", shortened(ruling.rule));
  } else if (action.kind == ActionKind::command && ruling.by == Basis::fallback) {
    text += fmt::format(" (default: {})", name_of(ruling.decision));
  }
  if (!ruling.reason.empty()) text += ": " + shortened(ruling.reason);
  if (action.kind == ActionKind::command && is_chain_worth_naming(action.lineage->chain)) {
    text += fmt::format(" [started by {}]", shortened(join(action.lineage->chain, " > ")));
  }
  return text;
}

Question question_for(const Action& action, const Ruling& ruling) {
  const char* verb = std::array{"Run", "Connect to", "Write to", "Send"}.at(static_cast<size_t>(action.kind));
  // A path may hold any bytes, and its id must survive JSON and still be no other path's.
  const bool plain = action.kind != ActionKind::file_write || printable(action.target) == action.target;
  return {.id = fmt::format("execgate:{}:{}", name_of(action.kind),
                            plain ? action.target : shell_quoted(action.target)),
          .title =
              fmt::format("{} {}{}{}?", verb, shortened(action.target), action.unguarded ? ", unguarded" : "",
                          action.details.has_unseen_code ? ", with unseen code" : ""),
          .kind = action.kind,
          .target = action.target,
          .argv = action.argv,
          .exe = action.exe,
          .cwd = action.kind == ActionKind::command ? action.cwd : "",
          .rule = ruling.rule,
          .chain = action.lineage->chain,
          .always_offered = ruling.layer != Layer::organisation && !action.details.has_unseen_code,
          .details = action.details};
}

}  // namespace

// A `reason` that is not empty comes before the ruling's own.
Verdict Arbiter::conclude(const Action& action, const Ruling& ruling, Verdict verdict,
                          std::string_view reason) {
  Ruling told = ruling;
  if (!verdict.allowed && verdict.by != Basis::approver)
    told.reason = reason_with_remedy(ruling, action.kind, *policy_);
  if (!reason.empty())
    told.reason = told.reason.empty() ? reason : fmt::format("{}; {}", reason, told.reason);
  if (const auto written = audit_.write(action, told, verdict); !written && verdict.allowed) {
    verdict = {.allowed = false, .by = Basis::error, .asked = verdict.asked};
    told = {.reason = written.error().message};
    std::ignore = audit_.write(action, told, verdict);  // for those that still take it
  }
  if (!verdict.allowed) verdict.refusal = refusal_text(action, told);
  if (!verdict.allowed) ++denials_;
  return verdict;
}

Verdict Arbiter::record(const Action& action, const Ruling& ruling) {
  return conclude(action, ruling, {.allowed = ruling.decision == Decision::allow, .by = ruling.by}, "");
}

Subscription Arbiter::settle(Action action, Ruling ruling, OnVerdict on_verdict) {
  if (ruling.decision != Decision::ask) {
    on_verdict(record(action, ruling));
    return {};
  }
  Question question = question_for(action, ruling);
  if (ruling.layer == Layer::organisation) question.reserved_for = policy_->approver_groups;
  if (const auto earlier = desk_.earlier_approval(question)) {
    on_verdict(conclude(
        action, ruling,
        {.allowed = true, .by = Basis::approver, .scope = earlier->scope, .approver = earlier->by}, ""));
    return {};
  }
  const auto asked =
      std::make_shared<Asked>(Asked{std::move(action), std::move(ruling), std::move(on_verdict)});
  auto asking = desk_.ask(std::move(question), [this, asked](Ending ending, const Answer& answer) {
    const bool answered = ending == Ending::answered;
    const Verdict verdict{
        answer.approved, answered ? Basis::approver : Basis::timeout, true, answer.scope, "", answer.by};
    const std::string rejection =
        "rejected by the user" + (answer.reason.empty() ? "" : ": " + answer.reason);
    asked->on_verdict(conclude(asked->action, asked->ruling, verdict,
                               answered ? rejection : "it needs approval, and nobody answered"));
  });
  if (asking) return std::move(*asking);
  asked->on_verdict(conclude(asked->action, asked->ruling, {}, asking.error().message));
  return {};
}

void Arbiter::settle(const CallPtr& call, Action action, Ruling ruling,
                     std::function<Result<>(const Verdict&)> on_allowed) {
  auto asking = settle(std::move(action), std::move(ruling),
                       [call, on_allowed = std::move(on_allowed)](const Verdict& verdict) {
                         if (!verdict.allowed) return call->refuse(verdict.refusal);
                         if (verdict.asked && !call->is_waiting()) return call->fail(ESRCH);
                         Listener::handle(call, [&](const CallPtr&) { return on_allowed(verdict); });
                       });
  park_until_answered(call, std::move(asking));
}

void Arbiter::park_until_answered(const WaitingCallPtr& call, Subscription asking) {
  if (!asking) return;
  call->park(Call::Interruption::ending_signals,
             [asking = std::make_shared<Subscription>(std::move(asking))] { *asking = {}; });
}

}  // namespace execgate
