#include "review/tests/runners/junit.h"

#include <expat.h>

#include <climits>
#include <memory>

#include "review/tests/runners/results.h"

namespace mayfly::review {
namespace {

constexpr size_t max_junit_depth = 64;

std::string_view xml_attribute(const XML_Char** attributes, std::string_view name) {
  for (; *attributes != nullptr; attributes += 2) {
    if (attributes[0] == name) return attributes[1];
  }
  return {};
}

class JunitReader {
 public:
  TestRun read(std::string_view xml) {
    if (!parser_ || xml.size() > INT_MAX) return {};
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const XML_Char* name, const XML_Char** attributes) {
          static_cast<JunitReader*>(self)->open(name, attributes);
        },
        [](void* self, const XML_Char* /*name*/) { static_cast<JunitReader*>(self)->close(); });
    // No report has a document type, and its entities could expand to any size.
    XML_SetStartDoctypeDeclHandler(
        parser_.get(), [](void* self, const XML_Char*, const XML_Char*, const XML_Char*, int) {
          static_cast<JunitReader*>(self)->stop();
        });
    XML_Parse(parser_.get(), xml.data(), static_cast<int>(xml.size()), XML_TRUE);
    run_.ended_early = run_.is_reported && !suites_.empty();
    return std::move(run_);
  }

 private:
  void stop() {
    is_stopped_ = true;
    XML_StopParser(parser_.get(), XML_FALSE);
  }

  static bool is_report(std::string_view root, const XML_Char** attributes) {
    // --gtest_list_tests writes the same elements, for tests that it does not run.
    const bool is_listing = xml_attribute(attributes, "name") == "AllTests" &&
                            xml_attribute(attributes, "failures").empty();
    return root == "testsuite" || (root == "testsuites" && !is_listing);
  }

  void open(std::string_view element, const XML_Char** attributes) {
    if (suites_.empty()) run_.is_reported = is_report(element, attributes);
    if (!run_.is_reported || suites_.size() >= max_junit_depth) {
      stop();
      return;
    }
    std::string suite = suites_.empty() ? "" : suites_.back();
    if (element == "testsuite") suite = xml_attribute(attributes, "name").substr(0, max_test_name);
    if (element == "testcase" && case_depth_ == 0) {
      case_depth_ = suites_.size() + 1;
      open_case(suite, attributes);
    } else if (case_depth_ == suites_.size()) {
      read_outcome(element, xml_attribute(attributes, "message"));
    }
    suites_.push_back(std::move(suite));
  }

  void open_case(const std::string& suite, const XML_Char** attributes) {
    const std::string_view group = xml_attribute(attributes, "classname");
    const std::string_view status = xml_attribute(attributes, "status");
    const bool is_skipped = status == "notrun" || status == "disabled" || status == "skipped" ||
                            xml_attribute(attributes, "result") == "skipped";
    case_ = {std::string(group.empty() ? suite : group),
             std::string(xml_attribute(attributes, "name")),
             is_skipped ? TestOutcome::skipped : TestOutcome::passed};
  }

  void read_outcome(std::string_view element, std::string_view message) {
    if (element == "failure" || element == "error") case_.outcome = TestOutcome::failed;
    if (element == "skipped" && case_.outcome == TestOutcome::passed)
      case_.outcome = TestOutcome::skipped;
    // pytest names the module as if it were a test.
    if (message == "collection failure" || message == "collection skipped")
      case_.suite = std::exchange(case_.name, outside_any_test);
  }

  void close() {
    if (is_stopped_) return;
    if (case_depth_ == suites_.size()) {
      case_depth_ = 0;
      close_case();
    }
    suites_.pop_back();
  }

  void close_case() {
    // What Vitest, Surefire and Gradle call a file or a class that fails as a whole.
    const bool is_whole_suite =
        case_.name.empty() || case_.name == "initializationError" || case_.name == "classMethod" ||
        (case_.name == case_.suite && case_.name.find('.') != std::string::npos);
    if (is_whole_suite && case_.outcome == TestOutcome::failed) case_.name = outside_any_test;
    if (case_.name.empty()) return;  // pytest writes one for the test that interrupted it.
    const auto [groups, name] = cut_last(case_.name, " > ");
    add_test_case(run_, nested_suite(case_.suite, groups), name, case_.outcome);
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate(nullptr),
                                                                       XML_ParserFree};
  TestRun run_;
  Strings suites_;  // For each open element, the name of the nearest suite.
  TestCase case_;
  size_t case_depth_ = 0;  // Zero outside a <testcase>.
  bool is_stopped_ = false;
};

}  // namespace

TestRun parse_junit(std::string_view xml) {
  return JunitReader().read(xml);
}

}  // namespace mayfly::review
