// Learns the result of each test in one run of a check. The check's command does not tell which
// runners it starts, so all that Mayfly knows are asked for reports, through the environment.

#pragma once

#include <array>
#include <map>
#include <string_view>

#include "review/tests/runners/collector.h"
#include "review/tests/runners/console.h"
#include "task/session/session_observer.h"
#include "task/state/task.h"

namespace mayfly::task {

inline constexpr const char* reports_folder = "/mayfly/reports";
inline constexpr const char* probes_folder = "/mayfly/probes";

// Its pipes and its own variables then lose no report.
Argv command_with_reports(const CheckSpec& check);

class TestReports final : public SessionObserver {
 public:
  TestReports(Task& task, const CheckSpec& check);

  Result<> configure(sandbox::SandboxConfig& sandbox_config, os::Environment& variables) override;
  Result<> update() override;
  os::Deadline next_update() const override { return next_poll_; }

  // All that the check prints.
  void on_output(std::string_view bytes);

  // After the session. `written` is the layer of what the check wrote in the repository. Nothing
  // that the check did makes this fail.
  Result<review::TestRun> collect(const os::Dir& written);

 private:
  // A report whose name each run of a runner uses again, as it was last seen.
  struct ReusedReport {
    std::array<int64_t, 3> version{};  // Its time and size.
    std::optional<std::string> content;
  };

  std::optional<std::string> read_report(const os::Dir& folder, const std::string& name);
  void poll_reused_reports();
  Result<> read_unfiltered_output(const std::string& name);
  Result<> read_reports_folder();
  Result<> read_written_reports(const os::Dir& written);
  void read_printed_junit();

  Task& task_;
  const CheckSpec& check_;
  bool reports_on_stdout_;
  os::Dir folder_;
  std::map<std::string, ReusedReport> reused_;
  os::Deadline next_poll_;
  std::string output_;  // Only with `reports_on_stdout_`.
  size_t bytes_left_;
  review::ConsoleReader console_;
  review::TestCollector collector_;
};

}  // namespace mayfly::task
