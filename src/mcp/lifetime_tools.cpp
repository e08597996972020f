// The tools that begin, report on and end a workbench. Declared in visit.h.

#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agents/prompt.h"
#include "mcp/visit.h"
#include "mcp/workbench_schemas.h"
#include "model/mcp_protocol.h"
#include "task/kill_switch.h"
#include "task/looking.h"
#include "task/operator_line.h"
#include "task/recovery.h"
#include "task/stored_work.h"

namespace mayfly::mcp {
namespace {

using mcp_protocol::member;

constexpr size_t max_listed = 100;
constexpr Duration time_for_status = std::chrono::seconds(2);

template <class T>
Json first_of(const std::vector<T>& items, const auto& shown) {
  Json list = Json::array();
  for (const T& item : std::span(items).first(std::min(items.size(), max_listed))) {
    list.push_back(shown(item));
  }
  return list;
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json coded(const auto& what) {
  return {{"code", what.code}, {"message", what.message}};
}

Json shown_check(const CheckResult& check) {
  return {{"name", check.name},
          {"status", to_name(check.status)},
          {"exit_code", check.exit_code ? Json(*check.exit_code) : Json()},
          {"detail", check.detail},
          {"output", plain_output(check.output)}};
}

Json shown_gate(const GateResult& gate) {
  return {{"name", gate.name},
          {"status", to_name(gate.status)},
          {"findings", first_of(gate.findings, finding_text)}};
}

Json shown_budgets(const Spec& spec, const Usage& usage) {
  Json budgets = Json::object();
  for (const Budget budget : all_budgets()) {
    const Allowance one = allowance_of(budget, spec.budget, usage);
    if (!one.limit) continue;
    budgets[to_name(budget)] = {{"used", as_reported(budget, one.used)},
                                {"limit", as_reported(budget, *one.limit)}};
  }
  return budgets;
}

std::string next_step(const TaskRecord& record, int64_t retries_left) {
  const State state = record.state();
  if (state == State::paused) return "A person has paused it. Wait.";
  if (state == State::verifying) return "Call workbench_finish to wait for the verdict.";
  if (is_live(state)) return "Work in it, and then call workbench_finish.";
  if (!record.branch.empty()) return "The work is on the branch " + record.branch + ".";
  if (!is_held(state)) return "There was nothing to deliver.";
  if (retries_left > 0) {
    return "Put it right in this same workbench, and finish again. Your files are as you left "
           "them; the programs that you had started have ended.";
  }
  return fmt::format(
      "Nothing was delivered, and the work is held. Tell the user, who can run `mayfly diff {0}` "
      "or `mayfly resume {0}`.",
      record.id);
}

// Not the whole record: that has what only a person should know, such as the ids of requests.
Result<Json> standing(const Visit& visit, store::Store& store, const TaskRecord& record) {
  const int64_t retries_left = TRY(visit.custody.retries_left(store, record));
  const Spec spec = TRY(task::stored_spec(store, record.id));
  const std::optional<Reason>& reason = record.verdict.reason;
  const auto shown_change = [](const Change& change) {
    return Json{{"path", change.path}, {"status", to_name(change.status)}};
  };
  const auto shown_undelivered = [](const Undelivered& entry) {
    return Json{{"kind", to_name(entry.kind)}, {"name", entry.name}};
  };
  const auto shown_denial = [](const Denied& denied) {
    return Json{{"host", denied.host}, {"message", denied.message}};
  };
  return Json{{id_parameter, record.id},
              {"state", to_name(record.state())},
              {"reason", reason ? coded(*reason) : Json()},
              {"next", next_step(record, retries_left)},
              {"retries_left", retries_left},
              {"branch", text_or_null(record.branch)},
              {"commit", text_or_null(record.commit)},
              {"change_count", record.changes.size()},
              {"changes", first_of(record.changes, shown_change)},
              {"undelivered", first_of(record.undelivered, shown_undelivered)},
              {"gates", first_of(record.gates, shown_gate)},
              {"checks", first_of(record.checks, shown_check)},
              {"denied", first_of(record.denied, shown_denial)},
              {"warnings", first_of(record.warnings, coded<Warning>)},
              {"budget", shown_budgets(spec, record.usage)}};
}

Result<task::Response> answer_to(const Result<os::Fd>& call, os::Deadline deadline = {}) {
  return call ? task::await_response(*call, deadline) : Failure(call.error());
}

}  // namespace

Result<Json> create_workbench(const Visit& visit) {
  Json wishes = visit.arguments.value("spec", Json::object());
  for (const char* key : {"objective", "name"}) {
    if (!mcp_protocol::text_of(visit.arguments, key).empty()) wishes[key] = visit.arguments[key];
  }
  const auto [record, spec] = TRY(visit.custody.create(wishes, visit.remark));
  return Json{{id_parameter, record.id},
              {"repository", record.repository},
              {"base", record.base},
              {"objective", spec.objective},
              {"rules", agents::rules_text(spec, record)}};
}

Result<Json> show_status(const Visit& visit) {
  const task::Host& host = visit.custody.host();
  store::Store store = TRY(task::open_store(host));
  const TaskRecord record = TRY(visit.custody.find(store, visit.id));
  Json shown = TRY(standing(visit, store, record));
  if (record.state() != State::running) return shown;

  // The supervisor's own figures are later than those in the store.
  const Result<task::Response> live =
      answer_to(TRY(task::Remote::open(host, visit.id)).call_desk({"status"}),
                os::Clock::now() + time_for_status);
  if (!live) return shown;
  const Json status = mcp_protocol::parse(live->json);
  for (const auto& [name, one] : member(status, "budget").items()) {
    shown["budget"][name] = {{"used", member(one, "used")}, {"limit", member(one, "limit")}};
  }
  return shown;
}

Result<Json> ask_desk(const Visit& visit, const Strings& words) {
  const task::Remote remote = TRY(visit.custody.enter(visit.id, visit.remark));
  return mcp_protocol::parse(TRY(visit.explained(answer_to(remote.call_desk(words)))).json);
}

Result<Json> save_checkpoint(const Visit& visit) {
  const Json saved = TRY(ask_desk(visit, {"checkpoint"}));
  return Json{{"checkpoint", member(saved, "number")}};
}

Result<Json> finish_workbench(const Visit& visit) {
  const task::Host& host = visit.custody.host();
  store::Store store = TRY(task::open_store(host));
  const State state = TRY(visit.custody.find(store, visit.id)).state();
  if (is_live(state) && state != State::verifying) {
    TRY(visit.custody.take_turn(visit.id));  // After any write that is under way.
    const Result<task::Response> begun =
        answer_to(TRY(task::Remote::open(host, visit.id)).finish());
    visit.custody.end_turn(visit.id);
    if (!begun && begun.error().code != "call.unanswered") return Failure(begun.error());
  }
  if (is_live(state)) visit.remark("inspecting the work and running the checks");
  const TaskRecord record = TRY(task::wait_for(host, store, visit.id));
  return standing(visit, store, record);
}

Result<Json> stop_workbench(const Visit& visit) {
  const task::Host& host = visit.custody.host();
  store::Store store = TRY(task::open_store(host));
  TRY(visit.custody.find(store, visit.id));
  TRY(task::ask_supervisor(store, visit.id, {"stop", "client", "its client stopped it"}));
  const TaskRecord record = TRY(task::wait_for(host, store, visit.id));
  TRY(task::give_order(host, store, visit.id, store::Order::stop));  // Forgoes any retry.
  return standing(visit, store, record);
}

}  // namespace mayfly::mcp
