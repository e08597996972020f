#include "review/tests/runners/rspec.h"

#include "model/json_parsing.h"
#include "review/tests/runners/json_members.h"
#include "review/tests/runners/results.h"

namespace mayfly::review {

TestRun parse_rspec(std::string_view json) {
  const Json report = parse_json(json, 16);
  const Json& examples = report_member(report, "examples");
  if (!examples.is_array()) return {};

  TestRun run{.is_reported = true};
  for (const Json& example : examples) {
    const std::string_view name = report_text(example, "description");
    std::string_view groups = report_text(example, "full_description");
    if (groups.ends_with(name)) groups.remove_suffix(name.size());
    std::string_view file = report_text(example, "file_path");
    if (file.starts_with("./")) file.remove_prefix(2);

    const std::string_view status = report_text(example, "status");
    TestOutcome outcome = status == "passed" ? TestOutcome::passed : TestOutcome::skipped;
    if (status == "failed") outcome = TestOutcome::failed;
    // An example that called `exit` has no status.
    run.ended_early |= status.empty();
    add_test_case(run, nested_suite(file, trim(groups)), name, outcome);
  }
  const Json& errors =
      report_member(report_member(report, "summary"), "errors_outside_of_examples_count");
  if (errors.is_number() && errors != 0)
    add_test_case(run, "rspec", outside_any_test, TestOutcome::failed);
  return run;
}

}  // namespace mayfly::review
