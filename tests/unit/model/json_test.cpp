// Records and journal entries as text.

#include "model/record/json.h"

#include "os/digest.h"
#include "support/testing.h"

namespace mayfly {
namespace {

TaskRecord overridden_task() {
  return {.id = "k3f9x2ab",
          .name = "fix",
          .verdict = {State::overridden},
          .overridden = Override{{State::rejected, Reason{"check", "it failed", ""}}, "wanted"},
          .exit_code = 0,
          .changes = {{.path = "a.c", .status = ChangeKind::deleted, .risk = "runs in CI"}},
          .gates = {{"scope", Status::failed, {{"a.c", "protected"}}}},
          .checks = {{.name = "tests", .status = Status::error, .before = Status::failed}},
          .artifacts = {{"report.md", 12}},
          .usage = {.time = Duration(12'345), .output = 7},
          .enforcement = {{"time", "timer"}},
          .started = 1'709'251'199'007};
}

TEST(Record, IsReadBackAsItWasWritten) {
  const std::string json = record_json(overridden_task());
  const TaskRecord task = must(parse_record(json));
  EXPECT_EQ(record_json(task), json);
  EXPECT_EQ(task.overridden->first.reason->code, "check");
  EXPECT_EQ(task.gates.at(0).findings.at(0).message, "protected");
  EXPECT_TRUE(task.exit_code == 0 && !task.checks.at(0).exit_code);
  EXPECT_TRUE(task.usage.time == Duration(12'345) && task.started == 1'709'251'199'007);
}

TEST(Record, WhatIsAbsentIsNull) {
  EXPECT_TRUE(
      record_json({.id = "a"})
          .starts_with(
              R"({"id":"a","name":null,"class":null,"state":"preparing","reason":null,"base":null,)"));
}

TEST(Record, KeysOfOtherReleasesAreTolerated) {
  EXPECT_EQ(must(parse_record(R"({"id": "a", "later": [1]})")).id, "a");
}

TEST(Record, DamageIsAnError) {
  const std::string json = record_json(overridden_task());
  for (size_t size = 0; size < json.size(); size += 7) {
    EXPECT_EQ(error_of(parse_record(json.substr(0, size))).code, ErrorCode::store_damaged);
  }
  for (const char* text : {R"({"id": 1})", R"({"state": "sleepy"})", R"({"started": "noon"})"}) {
    EXPECT_EQ(error_of(parse_record(text)).code, ErrorCode::store_damaged) << text;
  }
}

TEST(Json, BytesThatAreNotUtf8AreEscaped) {
  EXPECT_EQ(error_json({.code = ErrorCode::spec_syntax, .message = "é\xff\n"}),
            R"({"error":{"code":"spec.syntax","message":"é\\xff\n","hint":""}})");
}

TEST(Journal, AnEntryOfAnUnknownTypeIsStillRead) {
  const JournalEntry entry{.type = "task.levitated", .data = R"({"height":3})"};
  EXPECT_EQ(event_of(entry).type, EventType::unknown);
  EXPECT_EQ(event_of(entry).number("height"), 3);
  EXPECT_EQ(event_of(chain({}, "id", {EventType::task_ended}, "noon")).type, EventType::task_ended);
}

TEST(Journal, EachHashCoversTheEntryAndTheOneBefore) {
  const Event event{EventType::task_created, {{"b", true}, {"c", Strings{"x"}}, {"a", int64_t{1}}}};
  const JournalEntry first = chain({}, "id", event, "noon");
  const JournalEntry second = chain(first, "id", {EventType::task_ended}, "night");
  EXPECT_EQ(first.hash, os::sha256(std::string(64, '0') + "\nid\n1\nnoon\ntask.created\n" +
                                   R"({"a":1,"b":true,"c":["x"]})"));
  EXPECT_EQ(second.previous_hash, first.hash);
  EXPECT_EQ(second.hash, os::sha256(first.hash + "\nid\n2\nnight\ntask.ended\n{}"));
}

}  // namespace
}  // namespace mayfly
