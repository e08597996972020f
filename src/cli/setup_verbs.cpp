// init, trust and doctor.

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/plan.h"
#include "cli/sheet.h"
#include "cli/verb.h"
#include "drill/drill.h"
#include "model/json.h"
#include "task/doctor.h"
#include "task/recovery.h"
#include "task/starter_spec.h"

namespace mayfly::cli {
namespace {

using Kind = Parameter::Kind;

Result<Exit> init(const Invocation& invocation) {
  const task::Host& host = invocation.host;
  const auto repository = TRY(workspace::Repository::discover(host.environment, host.directory));
  const os::Dir root = TRY(os::Dir::open(repository.root));
  const std::string path = root.path("mayfly.toml");
  if (root.contains("mayfly.toml")) {
    return refuse("spec.exists", path + " exists already",
                  "Edit it, or remove it and run this again.");
  }
  const task::StarterSpec spec = task::starter_spec(root);
  TRY(root.replace_file("mayfly.toml", spec.text, 0666));
  if (invocation.output.json()) {
    TRY(Output::print(json_text({{"path", path},
                                 {"setup", spec.setup.empty() ? Json() : Json(spec.setup)},
                                 {"checks", spec.checks}}) +
                      "\n"));
    return Exit::success;
  }
  Sheet sheet(invocation.output.out_colours());
  if (!spec.setup.empty()) sheet.add("set-up", spec.setup);
  sheet.add_all("checks", spec.checks, "none found; add your test command to the file");
  if (!spec.setup.empty()) sheet.add("next", "mayfly trust");
  sheet.add("next", "mayfly run -- COMMAND");
  TRY(Output::print(fmt::format("Wrote {}\n{}", printable(path), sheet.text())));
  return Exit::success;
}

Result<Exit> trust(const Invocation& invocation) {
  const task::Proposal proposal =
      TRY(task::propose(invocation.host, {.spec_file = invocation.value("--file")}));
  const task::TrustQuestion& question = proposal.trust;
  const bool revoke = invocation.has("--revoke");
  store::Store store = TRY(task::open_store(invocation.host));
  if (revoke || !question.grants.empty()) {
    TRY(store.set_trust(proposal.repository.root, question.file,
                        revoke ? std::nullopt : std::optional(question.digest)));
  }
  std::string text = fmt::format("Trusted, until one of these values in {} changes:\n{}",
                                 printable(question.file), grants_text(question));
  if (question.grants.empty())
    text = "No spec in this repository asks for anything that needs trust.\n";
  if (revoke) text = "No spec in this repository is trusted now.\n";
  TRY(Output::print(invocation.output.json() ? trust_json(question, !revoke) + "\n" : text));
  return Exit::success;
}

Result<Exit> play_drills(const Invocation& invocation) {
  const Output& output = invocation.output;
  const Result<drill::Report> report =
      drill::play_all(invocation.host, [&](std::string_view step) { output.progress(step); });
  output.progress("");
  if (!report) return Failure(report.error());

  size_t failures = 0;
  Json drills = Json::array();
  Sheet sheet(output.out_colours());
  for (const drill::Played& played : report->drills) {
    const auto add = [&](std::string_view prefix, const drill::Outcome& outcome) {
      const Status status = outcome.passed ? Status::passed : Status::failed;
      sheet.add(played.name,
                fmt::format("{}  {}{}: {}", output.out_colours()(tone_of(status), to_name(status)),
                            prefix, outcome.tried, printable(outcome.happened)));
      return Json{
          {"status", to_name(status)}, {"tried", outcome.tried}, {"happened", outcome.happened}};
    };
    drills.push_back({{"name", played.name},
                      {"incident", add("", played.incident)},
                      {"control", add("(control) ", played.control)}});
    if (!played.incident.passed || !played.control.passed) ++failures;
  }
  const std::string summary =
      failures == 0
          ? fmt::format("All {} drills passed.\n", drills.size())
          : fmt::format("{} of {} drills failed. `mayfly doctor` checks what they all rest on.\n",
                        failures, drills.size());
  const Json document{
      {"ok", failures == 0}, {"own_network", report->had_own_network}, {"drills", drills}};
  TRY(Output::print(output.json() ? json_text(document) + "\n" : sheet.text() + summary));
  return failures == 0 ? Exit::success : Exit::fault;
}

Result<Exit> doctor(const Invocation& invocation) {
  if (invocation.has("--drill")) return play_drills(invocation);
  const Output& output = invocation.output;
  const std::vector<task::Diagnosis> found =
      task::diagnose(invocation.host, invocation.has("--repair"));
  const bool ok =
      std::ranges::none_of(found, [](const auto& one) { return one.status == Status::failed; });
  Json checks = Json::array();
  Sheet sheet(output.out_colours());
  for (const task::Diagnosis& one : found) {
    checks.push_back({{"name", one.name},
                      {"status", to_name(one.status)},
                      {"detail", one.detail},
                      {"hint", one.hint.empty() ? Json() : Json(one.hint)}});
    sheet.add(one.name, output.out_colours()(tone_of(one.status), to_name(one.status)) + "  " +
                            printable(one.detail));
    if (!one.hint.empty()) sheet.add(one.name, printable(one.hint));
  }
  const char* summary =
      ok ? "Mayfly works here. To see it meet attacks and mishaps: mayfly doctor --drill\n"
         : "Mayfly does not work here yet.\n";
  TRY(Output::print(output.json() ? json_text({{"ok", ok}, {"checks", checks}}) + "\n"
                                  : sheet.text() + summary));
  return ok ? Exit::success : Exit::fault;
}

}  // namespace

std::vector<Verb> setup_verbs() {
  return {
      {"init", "Start", "Write a mayfly.toml from the build files in this repository", init},
      {"trust",
       "Start",
       "Agree to what this repository's own spec asks for",
       trust,
       {{Kind::value, "-f,--file", "SPEC", "This spec, not mayfly.toml at the repository's root"},
        {Kind::flag, "--revoke", "", "Withdraw all trust in this repository"}},
       "Trust binds to the repository's path and to the values that widen a task. To read them\n"
       "first, run `mayfly plan`."},
      {"doctor",
       "Start",
       "Run a real task beside a planted secret, to show that Mayfly works here",
       doctor,
       {{Kind::flag, "--drill", "", "Play eleven incidents instead, each beside a control"},
        {Kind::flag, "--repair", "", "Restore damaged tasks from their folders"}},
       "The drill uses a scripted agent, made-up files and secrets, and servers of its own on\n"
       "loopback. It takes a few seconds."},
  };
}

}  // namespace mayfly::cli
