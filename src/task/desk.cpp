#include "task/desk.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "agents/prompt.h"
#include "model/json.h"
#include "os/digest.h"
#include "os/path.h"
#include "task/checkpoints.h"
#include "task/spending.h"

namespace mayfly::task {
namespace {

constexpr const char* programs_folder = "/mayfly/bin";

constexpr size_t max_note_size = 2048;
constexpr size_t max_notes_of_a_kind = 32;
constexpr size_t max_shown_objective_size = 8192;
constexpr Duration time_after_giving_up = std::chrono::seconds(15);

// Each request has a price, which is paid off with time.
constexpr double max_debt = 200;
constexpr double paid_each_second = 10;

Result<std::string> note_text(const std::string& text) {
  if (!trim(text).empty() && text.size() <= max_note_size) return valid_utf8(trim(text));
  return refuse("usage", "the text is empty, or over 2 KiB",
                "Say it in a few lines; longer text can go in a file in $MAYFLY_OUT.");
}

Result<Response> status(Task& task, const Strings& /*arguments*/) {
  const TaskRecord& record = task.record;
  Json budgets = Json::object();
  std::string text = fmt::format("Task {}\n\nBudget:\n", record.id);
  for (const Budget budget : all_budgets()) {
    const Allowance one = TRY(allowance(task, budget));
    if (!one.limit) continue;
    budgets[to_name(budget)] = {{"used", as_reported(budget, one.used)},
                                {"limit", as_reported(budget, *one.limit)},
                                {"remaining", as_reported(budget, one.remaining())}};
    text += fmt::format("- {}: {} of {}\n", to_name(budget), rough_amount(budget, one.used),
                        rough_amount(budget, *one.limit));
  }
  Json warnings = Json::array();
  for (const Warning& warning : record.warnings) {
    warnings.push_back({{"code", warning.code}, {"message", warning.message}});
    text += fmt::format("\nWarning: {}.\n", warning.message);
  }
  const std::string objective = shortened(task.spec.objective, max_shown_objective_size);
  if (!objective.empty()) text += fmt::format("\nObjective:\n{}\n", objective);
  text += agents::list_text("Prohibitions:", task.spec.prohibitions) +
          shortened(agents::claims_text(record.claims), 4 * max_shown_objective_size);
  return Response{text, json_text({{"id", record.id},
                                   {"objective", objective},
                                   {"prohibitions", task.spec.prohibitions},
                                   {"budget", budgets},
                                   {"warnings", warnings},
                                   {"plan", record.claims.plan},
                                   {"next", record.claims.next},
                                   {"checkpoint", record.checkpoint}})};
}

// The arguments are pairs of a kind and a text.
Result<Response> note(Task& task, const Strings& arguments) {
  Claims claims = task.record.claims;
  const std::map<std::string_view, std::string*> single{{"plan", &claims.plan},
                                                        {"next", &claims.next}};
  const std::map<std::string_view, Strings*> lists{{"done", &claims.done},
                                                   {"decision", &claims.decisions},
                                                   {"unfinished", &claims.unfinished},
                                                   {"remark", &claims.remarks}};
  if (arguments.empty() || arguments.size() % 2 != 0 ||
      arguments.size() > 2 * max_notes_of_a_kind) {
    return refuse("usage", fmt::format("a note has from 1 to {} parts", max_notes_of_a_kind),
                  R"(For example: mayfly task note --done "Fixed the parser" --next "Add tests")");
  }
  std::vector<Event> events;
  for (size_t at = 0; at < arguments.size(); at += 2) {
    const std::string& kind = arguments[at];
    std::string text = task.log.redacted(TRY(note_text(arguments[at + 1])));
    events.push_back({"agent.noted", {{"kind", kind}, {"claim_sha256", os::sha256(text)}}});
    if (single.contains(kind)) {
      *single.at(kind) = std::move(text);
    } else if (lists.contains(kind)) {
      Strings& list = *lists.at(kind);
      if (list.size() == max_notes_of_a_kind) list.erase(list.begin());
      list.push_back(std::move(text));
    } else {
      return refuse("usage", "there is no such kind of note", "See `mayfly task note --help`.");
    }
  }
  task.record.claims = std::move(claims);
  TRY(task.save(events));
  return Response{"Noted.\n", R"({"noted":true})"};
}

Result<Response> checkpoint(Task& task, const Strings& /*arguments*/) {
  return checkpoint_on_request(task, CheckpointCause::agent);
}

Result<Response> blocked(Task& task, const Strings& arguments) {
  const std::string reason = task.log.redacted(TRY(note_text(joined(arguments, " "))));
  TRY(task.save({{"agent.blocked", {{"claim_sha256", os::sha256(reason)}}}}));
  task.request_stop({blocked_code, "the agent says that it cannot go on: " + reason},
                    time_after_giving_up);
  return Response{"The task now ends, and a person is told why. Its work is kept.\n",
                  R"({"blocked":true})"};
}

Result<Response> list_tools(Task& task, const Strings& /*arguments*/) {
  Json tools = Json::array();
  for (const Tool& tool : task.spec.tools) tools.push_back(tool_document(tool));
  const Strings lines = agents::tool_lines(task.spec);
  return Response{lines.empty() ? "This task has no tools.\n" : joined(lines, "\n") + "\n",
                  json_text(tools)};
}

Result<> ask(Task& task, const Strings& arguments, Caller& caller) {
  if (task.ask_for_host) return task.ask_for_host(joined(arguments, " "), caller);
  return refuse("network.unlisted", "this task cannot ask for hosts",
                R"(The user can start it with unlisted = "ask" under [network] in the spec.)");
}

// What a request is taken with. Whoever answers later moves `caller` away.
struct Visit {
  Task& task;
  Toolbox& toolbox;
  const Strings& arguments;
  Caller& caller;
};

template <Result<Response> (*Answer)(Task&, const Strings&)>
Result<> at_once(const Visit& visit) {
  visit.caller.answer(TRY(Answer(visit.task, visit.arguments)));
  return {};
}

struct DeskRequest {
  std::string_view name;
  double price;
  Result<> (*take)(const Visit&);  // An error is the answer.
};

constexpr auto desk_requests = std::to_array<DeskRequest>({
    {"status", 1, at_once<status>},
    {"note", 2, at_once<note>},
    {"checkpoint", 10, at_once<checkpoint>},
    {"blocked", 2, at_once<blocked>},
    {"ask", 5, [](const Visit& visit) { return ask(visit.task, visit.arguments, visit.caller); }},
    {"tools", 1, at_once<list_tools>},
    {"describe", 1,
     [](const Visit& visit) { return visit.toolbox.describe(visit.arguments, visit.caller); }},
    {"call", 2,
     [](const Visit& visit) { return visit.toolbox.call(visit.arguments, visit.caller); }},
});

}  // namespace

Json tool_document(const Tool& tool) {
  const bool has_params = tool.params || !tool.is_mcp();
  return {{"name", tool.name},
          {"description", tool.description},
          {"class", to_name(tool.tool_class)},
          {"terms", agents::tool_terms(tool)},
          {"writes", tool.writes()},
          {"params", has_params ? Json(tool.params.value_or(ToolArguments())) : Json()}};
}

void offer_mayfly(sandbox::Blueprint& blueprint, os::Environment& variables) {
  const std::string self = os::real_path("/proc/self/exe").value_or("");
  struct stat found{};
  if (::stat(self.c_str(), &found) < 0) return;  // It was removed while it ran.
  blueprint.mounts.push_back({.target = os::join(programs_folder, "mayfly"),
                              .sources = {self},
                              .as_owner = (found.st_mode & S_IXOTH) == 0,
                              .is_optional = true});
  variables["PATH"] = fmt::format("{}:{}", programs_folder, variables["PATH"]);
}

Result<> Desk::attend(Supervision& supervision) {
  const auto handle = [this](Strings words, Caller caller) {
    return take(std::move(words), std::move(caller));
  };
  supervision.services.push_back({counter_.fd(), [=, this] { return counter_.serve(handle); }});
  return toolbox_.attend(supervision);
}

Result<> Desk::close() {
  return toolbox_.end_all(refuse("tool.stopped", "the task's workbench ended").value());
}

Result<> Desk::take(Strings words, Caller caller, bool is_from_inside) {
  const auto* request = std::ranges::find(desk_requests, words.front(), &DeskRequest::name);
  if (request == desk_requests.end()) {
    caller.answer(refuse("usage", "there is no such request", "See `mayfly task --help`."));
  } else if (is_from_inside && !can_afford(request->price)) {
    caller.answer(refuse("task.too_often", "the task asks too often", "Wait a second or two."));
  } else {
    words.erase(words.begin());
    const Result<> taken = request->take({task_, toolbox_, words, caller});
    if (!taken && caller.fd() >= 0) caller.answer(Failure(taken.error()));
    if (!taken && ends_task(taken.error())) return taken;
  }
  return {};
}

bool Desk::can_afford(double price) {
  const os::Clock::time_point now = os::Clock::now();
  const std::chrono::duration<double> waited = now - std::exchange(paid_, now);
  debt_ = std::max(0.0, debt_ - (waited.count() * paid_each_second));
  if (debt_ + price > max_debt) return false;
  debt_ += price;
  return true;
}

Result<Response> call_desk(const Strings& words) {
  return await_response(TRY(place_desk_call(words)));
}

Result<os::Fd> place_desk_call(const Strings& words) {
  Result<os::Fd> call = place_call(sandbox::desk_socket, words);
  if (call || call.error().kind == Error::Kind::refusal) return call;
  return refuse("task.outside", "`mayfly task` works only for a task's own command or agent",
                "From outside, use `mayfly show ID` and `mayfly checkpoint ID`.");
}

}  // namespace mayfly::task
