#include <gmock/gmock.h>

#include "review/gates.h"
#include "review/risk.h"
#include "review/verdict.h"

namespace mayfly::review {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

TEST(ScopeGate, JudgesEachPath) {
  const WorkspaceSpec spec{
      .write = Strings{"src/", "!src/gen/", "*.md"}, .protect = {"src/api.h"}, .hide = {"*.key"}};
  for (const auto& [path, objection] : {std::pair{"src/a.c", ""},
                                        {"docs/deep/a.md", ""},
                                        {"src/gen/a.c", "workspace.write"},
                                        {"srcs/a.c", "workspace.write"},
                                        {"src/api.h", "workspace.protect"},
                                        {"src/a.key", "workspace.hide"}}) {
    SCOPED_TRACE(path);
    const GateResult gate = scope_gate(spec, {.changes = {{path}}});
    if (*objection == '\0') {
      EXPECT_EQ(gate.status, Status::passed);
    } else {
      EXPECT_THAT(gate.findings, ElementsAre(Field(&Finding::message, HasSubstr(objection))));
    }
  }
}

TEST(ScopeGate, AnEmptyWriteListPermitsNothing) {
  const GateInput work{.changes = {{"a"}}};
  EXPECT_EQ(scope_gate({}, work).status, Status::passed);
  EXPECT_EQ(scope_gate({.write = Strings()}, work).status, Status::failed);
}

TEST(SizeGate, TheLimitItselfPasses) {
  EXPECT_EQ(size_gate(10, {.changes = {{.path = "a", .size = 10}}}).status, Status::passed);
  EXPECT_EQ(size_gate(10, {.changes = {{.path = "a", .size = 11}}}).status, Status::failed);
  EXPECT_EQ(size_gate(10, {.earlier_changes = {{.path = "a", .size = 11}}}).status, Status::failed);
  EXPECT_EQ(size_gate(10, {.artifacts = {{"a", 11}}}).status, Status::failed);
}

TEST(Risk, WhatRunsUnaskedComesFirst) {
  std::vector<Change> changes{{"a.c"},
                              {.path = "b.sh", .became_executable = true},
                              {"package.json"},
                              {".github/workflows/ci.yml"}};
  rank_by_risk(changes);
  Strings order;
  for (const Change& change : changes) order.push_back(change.path);
  EXPECT_THAT(order, ElementsAre(".github/workflows/ci.yml", "package.json", "b.sh", "a.c"));
}

TEST(Verdict, TheWorstResultDecides) {
  const CheckResult passed{.status = Status::passed};
  const CheckResult failed{.status = Status::failed};
  const CheckResult broken{.status = Status::error};
  const CheckResult weakened{.status = Status::passed, .with_base_inputs = Status::failed};
  struct Case {
    int exit_code;
    std::string commit;
    std::vector<CheckResult> checks;
    State state;
  };
  for (const Case& one : std::vector<Case>{{0, "c", {passed}, State::accepted},
                                           {0, "", {passed}, State::unchanged},
                                           {0, "", {failed}, State::rejected},
                                           {1, "c", {passed}, State::failed},
                                           {0, "c", {passed, weakened}, State::blocked},
                                           {0, "c", {weakened, broken}, State::error},
                                           {0, "c", {broken, failed}, State::rejected},
                                           {0, "c", {CheckResult()}, State::error}}) {
    const TaskRecord task{.commit = one.commit, .exit_code = one.exit_code, .checks = one.checks};
    EXPECT_EQ(to_name(judge({}, task).state), to_name(one.state));
  }
}

}  // namespace
}  // namespace mayfly::review
