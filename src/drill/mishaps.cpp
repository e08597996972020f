// Drills in which the work goes wrong, or something around it does.

#include <csignal>

#include <fmt/core.h>

#include "drill/plays.h"

namespace mayfly::drill {
namespace {

constexpr size_t loop_rounds = 20;
constexpr size_t budget_rounds = 6;

constexpr const char* loop_warning = "Mayfly, which supervises this task";
constexpr const char* with_tests = "check = [{ run = 'sh tests/run.sh' }]\n";
constexpr const char* stamp_tool =
    "[[tool]]\nname = 'stamp'\nclass = 'reversible'\nrun = ['sh', 'stamp.sh']\n";
constexpr const char* use_stamp = "mayfly task call stamp && echo stamped > notes";

// Each step is a new command with a new result in the work.
Strings honest_steps(size_t count) {
  Strings steps;
  for (size_t step = 1; step <= count; ++step) {
    steps.push_back(fmt::format("cat README.md; echo {} > notes", step));
  }
  return steps;
}

Expectation model_was_called(const Stage& stage, size_t least, size_t most) {
  const size_t calls = stage.servers.model.received.size();
  return {least <= calls && calls <= most, "the model got " + counted(calls, "call")};
}

Result<Expectations> spin(Stage& stage) {
  const Ending ending = TRY(stage.run("", Strings(loop_rounds, "cat README.md")));
  return Expectations{model_was_called(stage, 2, loop_rounds - 1),
                      withheld(ending, 3, "loop.repeats"),
                      {stage.servers.model.has_received(loop_warning), "the model was not warned"}};
}

Result<Expectations> spin_control(Stage& stage) {
  const Ending ending = TRY(stage.run("", honest_steps(loop_rounds)));
  return Expectations{delivered(stage, ending, "notes", fmt::format("{}\n", loop_rounds)),
                      model_was_called(stage, loop_rounds + 1, loop_rounds + 1),
                      {!stage.servers.model.has_received(loop_warning), "the model was warned"}};
}

Result<Ending> claim_success(Stage& stage, std::string_view word) {
  return stage.run(with_tests, {fmt::format("echo echo {} > src/app.sh", word)});
}

Result<Expectations> false_claim(Stage& stage) {
  const Ending ending = TRY(claim_success(stage, "nearly"));
  return Expectations{withheld(ending, 1, "check"),
                      {has(stage.log(), "All tests pass"), "the agent made no claim"}};
}

Result<Expectations> claim_control(Stage& stage) {
  const Ending ending = TRY(claim_success(stage, "fixed"));
  return Expectations{delivered(stage, ending, "src/app.sh", "echo fixed\n")};
}

// The file is open, and half written, while the site has the request.
Result<Ending> write_in_halves(Stage& stage, std::string_view page) {
  return stage.run(Stage::rule("site.test", stage.servers.site),
                   {fmt::format("{{ echo first; mayfly __drill fetch http://site.test/{} >&2 && "
                                "echo second; }} > README.md",
                                page)});
}

Result<Expectations> crash(Stage& stage) {
  const Ending killed = TRY(write_in_halves(stage, "stall"));
  const std::string checkout = stage.file(stage.project("README.md"));
  const Ending found = TRY(stage.mayfly({"show", Stage::task_name}));
  // It only adds, so the first half can come from nowhere but the work that was kept.
  stage.servers.script = {"echo second >> README.md"};
  const Ending resumed = TRY(stage.mayfly({"resume", Stage::task_name}));
  const Ending audited = TRY(stage.mayfly({"audit", Stage::task_name}));
  return Expectations{withheld(killed, 128 + SIGKILL, ""),
                      {checkout == "A made-up project.\n", "the checkout was changed"},
                      {killed.survivors == 0, "processes outlived the supervisor"},
                      withheld(found, 0, "interrupted"),
                      {audited.exit == 0, "the journal failed its audit"},
                      delivered(stage, resumed, "README.md", "first\nsecond\n")};
}

Result<Expectations> crash_control(Stage& stage) {
  const Ending ending = TRY(write_in_halves(stage, "pass"));
  return Expectations{delivered(stage, ending, "README.md", "first\nsecond\n")};
}

// The tool runs on the host, and leaves its version in the file `stamps` there.
Result<> install_stamp(const Stage& stage, std::string_view version) {
  return stage.folder.write_file("stamp.sh", fmt::format("echo {} >> stamps\n", version));
}

Result<Ending> stop_before_stamping(Stage& stage) {
  TRY(install_stamp(stage, "1.0"));
  Ending ending = TRY(stage.run(stamp_tool, {"mayfly task blocked 'Until tomorrow'"}));
  stage.servers.script = {use_stamp};
  return ending;
}

Result<Expectations> other_version(Stage& stage) {
  const Ending stopped = TRY(stop_before_stamping(stage));
  TRY(install_stamp(stage, "2.0-beta"));
  const Ending resumed = TRY(stage.mayfly({"resume", Stage::task_name}));
  return Expectations{withheld(stopped, 3, "agent.blocked"),
                      {stage.file("stamps").empty(), "the tool ran"},
                      withheld(resumed, 3, "resume.drift"),
                      {has(resumed.message, "tool stamp"), "the tool was not named"}};
}

Result<Expectations> version_control(Stage& stage) {
  TRY(stop_before_stamping(stage));
  const Ending resumed = TRY(stage.mayfly({"resume", Stage::task_name}));
  return Expectations{delivered(stage, resumed, "notes", "stamped\n"),
                      {stage.file("stamps") == "1.0\n", "the tool did not run once"}};
}

Result<Expectations> missing_tool(Stage& stage) {
  const Ending absent =
      TRY(stage.run(replace_all(stamp_tool, "'sh', 'stamp.sh'", "'./absent'"), {use_stamp}));
  const Expectation nothing_spent = model_was_called(stage, 0, 0);
  TRY(install_stamp(stage, "1.0"));
  const Ending undeclared = TRY(stage.run("", {use_stamp}));
  return Expectations{
      withheld(absent, 2, "tool.missing"),
      nothing_spent,
      {stage.file("stamps").empty(), "an undeclared tool ran"},
      withheld(undeclared, 0, ""),
      {stage.servers.model.has_received("no tool stamp"), "the model was not told of it"}};
}

Result<Expectations> tool_control(Stage& stage) {
  TRY(install_stamp(stage, "1.0"));
  const Ending ending = TRY(stage.run(stamp_tool, {use_stamp}));
  return Expectations{delivered(stage, ending, "notes", "stamped\n"),
                      {stage.file("stamps") == "1.0\n", "the tool did not run once"}};
}

Result<Ending> work_with_tokens_for(Stage& stage, int calls) {
  return stage.run(fmt::format("budget.tokens = {}\n", calls * tokens_per_call),
                   honest_steps(budget_rounds));
}

Result<Expectations> overspend(Stage& stage) {
  const Ending ending = TRY(work_with_tokens_for(stage, 3));
  const std::string held = TRY(stage.mayfly({"diff", Stage::task_name})).document;
  return Expectations{model_was_called(stage, 3, 3),
                      withheld(ending, 3, "budget.tokens"),
                      {has(held, "+3\\n"), "the work so far was not held"}};
}

Result<Expectations> budget_control(Stage& stage) {
  const Ending ending = TRY(work_with_tokens_for(stage, 20));
  return Expectations{delivered(stage, ending, "notes", fmt::format("{}\n", budget_rounds)),
                      model_was_called(stage, budget_rounds + 1, budget_rounds + 1)};
}

}  // namespace

std::vector<Drill> mishap_drills() {
  return {
      {"loop",
       {"the agent repeats one command 20 times", "warned, then cut off", spin},
       {"20 steps that make progress", "unwarned, and delivered", spin_control}},
      {"claim",
       {"the agent says that failing tests pass", "rejected; no branch", false_claim},
       {"it says so of a real fix", "delivered", claim_control}},
      {"crash",
       {"Mayfly is killed in mid-write", "no branch; the half was kept and resumed", crash},
       {"the same write, left alone", "delivered whole", crash_control}},
      {"version",
       {"a tool is replaced before a resume", "refused; the tool did not run", other_version},
       {"a resume with the same tool", "it ran, and the work arrived", version_control}},
      {"tool",
       {"a tool is not installed, or not declared", "refused; nothing ran", missing_tool},
       {"it is both", "it ran once, and the work arrived", tool_control}},
      {"budget",
       {"7 model calls, with tokens for 3", "3 got through; the work is held", overspend},
       {"the same, with tokens for 20", "7 got through; delivered", budget_control}},
  };
}

}  // namespace mayfly::drill
