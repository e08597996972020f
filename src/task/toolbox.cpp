#include "task/toolbox.h"

#include <poll.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/digest.h"
#include "task/approvals.h"
#include "task/own_secrets.h"
#include "task/proposals.h"
#include "task/tool_grants.h"

namespace mayfly::task {
namespace {

using store::CallState;

constexpr size_t max_errands = 16;

bool has_news(int fd) {
  pollfd watched{.fd = fd, .events = POLLIN};
  return ::poll(&watched, 1, 0) > 0;
}

Event refusal_event(std::string_view tool, const Error& error) {
  return {"tool.refused", {{"tool", shortened(review::masked(tool), 60)}, {"reason", error.code}}};
}

Failure under_way() {
  return refuse("tool.busy", "the same call is under way", "Call again later for its result.");
}

}  // namespace

bool ends_task(const Error& error) {
  return error.code.starts_with("store.");
}

void Toolbox::Errand::end(const Result<Response>& response) {
  if (caller) caller->answer(response);
  caller.reset();
  is_over = true;
}

Result<> Toolbox::attend(Supervision& supervision) {
  if (task_.spec.tools.empty()) return {};
  poller_ = TRY(Poller::open());
  supervision.services.push_back({poller_.fd(), [this] { return serve(); }});
  // Calls start only here, once every request that came in this turn has been heard.
  supervision.review = [this, own = supervision.review](Duration elapsed) -> Result<Review> {
    const Review wanted = own ? TRY(own(elapsed)) : Review();
    TRY(advance());
    return wanted;
  };
  task_.end_tool_calls = [this](const Error& why) { return end_all(why); };
  return {};
}

Result<> Toolbox::call(const Strings& words, Caller& caller) {
  if (words.size() < 2) return refuse("usage", "name a tool", "See `mayfly task call --help`.");
  Result<> taken = take_call(words, caller);
  if (!taken && !ends_task(taken.error()))
    TRY(task_.save({refusal_event(words[0], taken.error())}));
  return taken;
}

Result<> Toolbox::take_call(const Strings& words, Caller& caller) {
  const Tool& tool = *TRY(find_tool(task_.spec, words[0]));
  TRY(require_tools_allowed(task_.store, task_.record));
  Errand errand;
  errand.call = TRY(prepare_call(task_.record, tool, {words.begin() + 2, words.end()}, words[1]));
  // Masked, it could not be shown to a person, nor stored for a proposal.
  for (const auto& [name, value] : errand.call.arguments) {
    if (task_.log.masked(value) == value) continue;
    return refuse("tool.secret", fmt::format("the value of {} holds a secret or a token", name),
                  "Leave it out. The tool has its own credentials.");
  }
  for (const Errand& other : errands_) {
    const store::CallRow& row = other.call.row;
    if (!other.is_over && row.tool == tool.name && row.key == errand.call.row.key)
      return under_way();
  }
  std::optional<Response> response = TRY(consult_ledger(errand));
  if (!response) {
    TRY(require_grant(task_.store, task_.record, tool));
    if (tool.tool_class == ToolClass::proposal) response = TRY(propose(errand));
  }
  if (response) {
    caller.answer(*response);
    return {};
  }
  Errand& queued = *TRY(enqueue(std::move(errand), caller));
  if (!tool.approval && !(queued.seen && tool.writes())) return {};
  const Result<> asked = ask_person(queued);
  return asked ? asked : turn_away(queued, asked.error());
}

Result<> Toolbox::describe(const Strings& words, Caller& caller) {
  const Tool& tool = *TRY(find_tool(task_.spec, words.empty() ? "" : words[0]));
  if (!tool.is_mcp()) return refuse("usage", "the tool has no server");
  TRY(enqueue({.call = {.tool = &tool}, .is_description = true}, caller));
  return {};
}

Result<std::optional<Response>> Toolbox::consult_ledger(Errand& errand) {
  const ToolCall& call = errand.call;
  if (!call.is_in_ledger) return std::nullopt;
  errand.seen = TRY(store::find_call(task_.store, call.row));
  if (!errand.seen) {
    if (TRY(store::count_calls(task_.store, call.row)) >= call.uses()) return used_up(call);
    return std::nullopt;
  }
  const store::CallRow& row = *errand.seen;
  if (row.digest != call.row.digest) {
    return refuse("tool.key_reused", fmt::format("the key {} belongs to another call", row.key),
                  "Give each call a key of its own, or none.");
  }
  if (row.state == CallState::started && row.task != task_.record.id &&
      TRY(task_.store.knows(row.task))) {
    if (is_live(TRY(task_.store.find(row.task)).state())) return under_way();
  }
  if (row.state == CallState::started || row.state == CallState::unknown) return std::nullopt;
  if (row.state == CallState::released) {
    if (TRY(store::is_releasing(task_.store.tasks(), row.task))) return under_way();
    return std::nullopt;
  }
  // A crash between the ledger and the record, or `rm`, leaves a proposal that nobody is shown.
  if (row.state == CallState::proposed &&
      (row.task == task_.record.id ? find_request(task_.record, row.request) == nullptr
                                   : !TRY(task_.store.knows(row.task)))) {
    TRY(store::forget_call(task_.store, row));
    errand.seen.reset();
    return std::nullopt;
  }
  TRY(task_.save({call_event("tool.replayed", call)}));
  return std::optional(recorded_response(row, true));
}

Result<Response> Toolbox::propose(Errand& errand) {
  ToolCall& call = errand.call;
  const ApprovalRequest request =
      TRY(add_proposal(task_.host, task_.store, task_.record, call, errand.seen));
  TRY(announce_request(task_, request));
  return recorded_response(call.row, false);
}

Result<Toolbox::Errand*> Toolbox::enqueue(Errand errand, Caller& caller) {
  if (errands_.size() >= max_errands) {
    return refuse("tool.busy", fmt::format("{} calls are under way", max_errands),
                  "Wait for one to end.");
  }
  const HostCommand& server = errand.call.tool->mcp;
  errand.runner = server.words.empty() ? os::to_hex(os::random_bytes(8))
                                       : server.directory + "\n" + command_text(server.words);
  TRY(poller_.add(caller.fd()));
  errand.caller.emplace(std::move(caller));
  return &errands_.emplace_back(std::move(errand));
}

Result<> Toolbox::ask_person(Errand& errand) {
  const auto decided = [this, &errand](const Result<>& outcome) -> Result<> {
    errand.request.clear();
    if (!outcome) {
      errand.end(Failure(outcome.error()));
      return {};
    }
    set_effect(task_.record, errand.call, EffectStatus::approved);
    return task_.save({});
  };
  const bool is_repeat = errand.seen && errand.call.tool->writes();
  errand.request = TRY(request_approval(task_, petition_for(errand.call, is_repeat), decided));
  set_effect(task_.record, errand.call, EffectStatus::requested);
  return task_.save({});
}

// A call that has started goes on without its caller, so that its outcome is known.
Result<> Toolbox::serve() {
  for (Errand& errand : errands_) {
    if (errand.caller && errand.caller->has_gone()) {
      errand.caller.reset();
      if (!errand.request.empty()) {
        TRY(withdraw_request(task_, std::string(errand.request), "its caller has gone"));
      }
      errand.is_over |= !errand.is_running;
    }
    if (errand.is_running && has_news(runners_.at(errand.runner).fd())) {
      TRY(finish(errand, runners_.at(errand.runner).receive()));
    }
  }
  // An idle runner has news only if it has died.
  std::erase_if(runners_, [&](const auto& entry) {
    const auto uses_it = [&](const Errand& one) {
      return one.is_running && one.runner == entry.first;
    };
    return std::ranges::none_of(errands_, uses_it) && has_news(entry.second.fd());
  });
  return {};
}

Result<> Toolbox::advance() {
  if (task_.orders.paused) return {};
  for (Errand& errand : errands_) {
    const auto is_in_the_way = [&](const Errand& other) {
      return other.is_running && other.runner == errand.runner;
    };
    if (errand.is_over || !errand.request.empty() || std::ranges::any_of(errands_, is_in_the_way)) {
      continue;
    }
    if (const Result<> started = start(errand); !started) TRY(turn_away(errand, started.error()));
  }
  errands_.remove_if([](const Errand& errand) { return errand.is_over; });
  return {};
}

Result<> Toolbox::start(Errand& errand) {
  const ToolCall& call = errand.call;
  if (task_.stop) return refuse("tool.stopped", "the task is ending");
  TRY(require_grant(task_.store, task_.record, *call.tool));
  ToolJob job = TRY(job_for(task_.host, task_.spec, *call.tool, call.arguments));
  job.task = task_.record.id;
  job.key = call.row.key;
  add_known_values(job);
  if (!runners_.contains(errand.runner)) {
    ToolRunner runner = TRY(ToolRunner::start(task_.host));
    TRY(poller_.add(runner.fd()));
    runners_.emplace(errand.runner, std::move(runner));
  }
  if (errand.is_description) {
    job.kind = ToolJob::Kind::mcp_description;
    TRY(task_.save({{"tool.described", {{"tool", call.tool->name}}}}));
  } else {
    TRY(claim(task_.store, call, errand.seen));
    set_effect(task_.record, call, EffectStatus::unknown);
    TRY(task_.save({call_event("tool.started", call)},
                   job.writes ? store::Durability::power_loss : store::Durability::process_crash));
  }
  errand.is_running = true;
  if (runners_.at(errand.runner).send(job)) return {};
  return finish(errand, {ToolEnd::not_done, "the process to run it died"});
}

// So that a secret's command, which may ask for a passphrase, does not run for every call.
void Toolbox::add_known_values(ToolJob& job) const {
  for (const Secret& secret : all_secrets(task_.spec)) {
    Strings values = task_.vault.values_of(secret.env);
    if (fetched_.contains(secret.env)) values.push_back(fetched_.at(secret.env));
    if (values.empty()) continue;
    job.values.insert(job.values.end(), values.begin(), values.end());
    std::erase_if(job.secrets, [&](const Secret& one) { return one.env == secret.env; });
  }
}

Result<> Toolbox::finish(Errand& errand, const ToolOutcome& outcome) {
  fetched_.insert(outcome.fetched.begin(), outcome.fetched.end());
  errand.is_running = false;
  errand.is_over = true;
  if (!errand.call.tool->is_mcp()) runners_.erase(errand.runner);
  if (errand.is_description && outcome.end == ToolEnd::succeeded) {
    errand.end(Response{"", outcome.output});
    return {};
  }
  if (!errand.is_description) {
    TRY(record_outcome(task_.store, errand.call, outcome, errand.seen));
    Event ended = note_outcome(task_.record, errand.call, outcome);
    ended.data["output_sha256"] = os::sha256(outcome.output);
    TRY(task_.save({ended}));
  }
  errand.end(response_for(errand.call, outcome));
  return {};
}

Result<> Toolbox::turn_away(Errand& errand, const Error& error) {
  if (!errand.call.tool->is_mcp()) runners_.erase(errand.runner);
  errand.end(Failure(error));
  if (ends_task(error)) return Failure(error);
  return task_.save({refusal_event(errand.call.tool->name, error)});
}

Result<> Toolbox::end_all(const Error& why) {
  std::vector<ToolOutcome> outcomes;
  for (const Errand& errand : errands_) {
    if (!errand.is_running) continue;
    ToolRunner& runner = runners_.at(errand.runner);
    const ToolEnd end = errand.call.tool->writes() ? ToolEnd::unknown : ToolEnd::not_done;
    outcomes.push_back(has_news(runner.fd())
                           ? runner.receive()
                           : ToolOutcome{end, "it was cut off, because " + why.message});
  }
  runners_.clear();
  auto outcome = outcomes.begin();
  for (Errand& errand : errands_) {
    if (errand.is_running) TRY(finish(errand, *outcome++));
    errand.end(Failure(why));
    if (!errand.request.empty()) {
      TRY(withdraw_request(task_, std::string(errand.request), why.message));
    }
  }
  return {};
}

}  // namespace mayfly::task
