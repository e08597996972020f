// Names of tests come out short and printable, and how the output is cut makes no difference.

#include <algorithm>

#include "fuzzing.h"
#include "review/tests/runners/collector.h"
#include "review/tests/runners/console.h"

using namespace mayfly;

namespace {

review::TestRun collect(std::string_view text, size_t step) {
  review::ConsoleReader console;
  for (size_t at = 0; at < text.size(); at += step) console.read(text.substr(at, step));
  review::TestCollector collector;
  for (const char* name : {"pytest.xml", "rspec.json", "jest-1.tap"})
    collector.add_requested(name, text);
  collector.add_googletest("program.xml", text);
  collector.add_found(text, true);
  return collector.finish(console.finish());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = text_of(data, size);
  const review::TestRun run = collect(text, size + 1);
  for (const review::TestCase& test : run.cases) {
    require(std::max(test.suite.size(), test.name.size()) <= review::max_test_name);
    require(test.full_name().find_first_of("\n\x1b") == std::string::npos);
  }
  require(std::ranges::equal(run.cases, collect(text, 7).cases, {}, &review::TestCase::full_name,
                             &review::TestCase::full_name));
  return 0;
}
