// approvals, approve and deny.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/sheet.h"
#include "cli/verb.h"
#include "model/json.h"
#include "store/requests.h"
#include "task/decisions.h"
#include "task/recovery.h"

namespace mayfly::cli {
namespace {

std::string request_text(const TaskRecord& asker, const ApprovalRequest& request,
                         const Palette& colours) {
  Sheet sheet(colours);
  sheet.add("task", printable(fmt::format("{} ({}): {}", asker.handle(), to_name(asker.state()),
                                          shortened(asker.title, 70))));
  for (const auto& [label, line] : task::request_lines(request)) sheet.add(label, line);
  sheet.add("answer", "mayfly approve " + request.id);
  sheet.add("answer", fmt::format("mayfly deny {} --reason TEXT", request.id));
  return fmt::format("{} {}\n{}", colours(Tone::caution, "request"), request.id, sheet.text());
}

Result<Exit> list_requests(const Invocation& invocation) {
  const Output& output = invocation.output;
  store::Store store = TRY(task::open_store(invocation.host));
  std::vector<TaskRecord> askers;
  if (invocation.has("ID")) {
    askers.push_back(TRY(store.find(invocation.value("ID"))));
  } else {
    askers = TRY(store::asking_tasks(store));
  }
  Json documents = Json::array();
  Strings texts;
  for (const TaskRecord& asker : askers) {
    for (const ApprovalRequest& request : asker.requests) {
      documents.push_back(request_document(request));
      documents.back()["task"] = asker.id;
      texts.push_back(request_text(asker, request, output.out_colours()));
    }
  }
  if (!output.json() && texts.empty()) output.remark("Nothing waits for approval.\n");
  TRY(Output::print(output.json() ? json_text(documents) + "\n" : joined(texts, "\n")));
  return Exit::success;
}

Result<Exit> give_ruling(const Invocation& invocation, task::Ruling ruling) {
  const Output& output = invocation.output;
  store::Store store = TRY(task::open_store(invocation.host));
  const task::Decision decision{
      ruling, invocation.value("--reason"),
      task::this_person(invocation.has("--through-api") ? "by the API" : "by the command line")};
  const task::Answered answered =
      TRY(task::answer_request(invocation.host, store, invocation.value("REQUEST"), decision));
  if (output.json()) {
    Json document = request_document(answered.request);
    document["task"] = answered.task;
    document["decision"] = to_name(ruling);
    if (answered.output) document["output"] = *answered.output;
    TRY(Output::print(json_text(document) + "\n"));
  } else {
    output.remark(fmt::format("{}: {}\n", answered.output ? "released" : to_name(ruling),
                              printable(answered.request.petition.action)));
    TRY(Output::print(plain_output(answered.output.value_or(""))));
  }
  return Exit::success;
}

}  // namespace

std::vector<Verb> decide_verbs() {
  const Parameter request{Parameter::Kind::positional, "REQUEST", "",
                          "The request's id, from `mayfly approvals`"};
  const Parameter reason{Parameter::Kind::value, "--reason", "TEXT",
                         "Why, for the journal; a denial's is also told to the task"};
  const Parameter through_api{Parameter::Kind::flag, "--through-api", "", ""};
  return {
      {"approvals",
       "Decide",
       "List the requests and proposals that wait for a person",
       list_requests,
       {{Parameter::Kind::optional_positional, "ID", "", "Only this task's"}}},
      {"approve",
       "Decide",
       "Allow what a request asks for, once; or run a proposal",
       [](const Invocation& invocation) { return give_ruling(invocation, task::Ruling::approved); },
       {request, reason, through_api}},
      {"deny",
       "Decide",
       "Refuse a request, or drop a proposal",
       [](const Invocation& invocation) { return give_ruling(invocation, task::Ruling::denied); },
       {request, reason, through_api}},
  };
}

}  // namespace mayfly::cli
