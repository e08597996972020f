#include "task/phases/test_reports.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>

#include "model/glob.h"
#include "os/interrupts.h"
#include "os/path.h"
#include "review/check_command.h"
#include "task/phases/test_probes.h"

namespace mayfly::task {
namespace {

constexpr size_t max_report_size = 64 * mebibyte;
constexpr size_t max_size_of_reports = 256 * mebibyte;
constexpr size_t max_report_files = 20'000;
constexpr size_t max_entries_searched = 500'000;
constexpr size_t max_report_folder_path = 512;
constexpr Duration report_poll_interval{20};

constexpr const char* googletest_reports = "googletest";
constexpr const char* googletest_running = "googletest.running";

// Each run of pytest or RSpec writes over the report of the one before.
constexpr std::array reused_reports{"pytest.xml", "rspec.json"};

struct RunnerSetting {
  const char* variable;
  const char* value;
  const char* separator;  // From what the spec sets, which follows. Null if that stands alone.
};

// The probes know these paths too.
constexpr std::array runner_settings = std::to_array<RunnerSetting>({
    {"PYTEST_ADDOPTS", "--junitxml=/mayfly/reports/pytest.xml", " "},
    {"PYTHONPATH", probes_folder, ":"},
    {"NODE_OPTIONS", "--require=/mayfly/probes/node_probe.cjs", " "},
    {"SPEC_OPTS", "--format progress --format json --out /mayfly/reports/rspec.json", " "},
    {"GOFLAGS", "-test.v=true", " "},
    {"GTEST_OUTPUT", "xml:/mayfly/reports/googletest/", nullptr},
    {"TEST_PREMATURE_EXIT_FILE", "/mayfly/reports/googletest.running", nullptr},
});

// A report in one of these is a dependency's, or a copy of a test's data.
bool holds_no_reports(std::string_view folder) {
  static constexpr std::array names = std::to_array<std::string_view>(
      {".git", "node_modules", "site-packages", "vendor", "incremental", ".fingerprint", "classes",
       "test-classes", "resources", "fixtures", "__fixtures__", "testdata"});
  return std::ranges::count(names, folder) > 0;
}

// Spares reading the whole of each XML file that a build writes.
bool starts_like_report(const os::Dir& folder, const std::string& name) {
  if (!name.ends_with(".xml")) return name.ends_with(".tap");
  const Result<os::Fd> file = folder.open_file(name);
  std::array<char, 4096> head;
  const ssize_t size = file ? ::read(file->get(), head.data(), head.size()) : -1;
  return size > 0 && std::string_view(head.data(), static_cast<size_t>(size)).find("<testsuite") !=
                         std::string_view::npos;
}

Strings report_names_in(const os::Dir& folder) {
  Strings names = folder.list().value_or(Strings());
  names.resize(std::min(names.size(), max_report_files));
  return names;
}

}  // namespace

Argv command_with_reports(const CheckSpec& check) {
  os::Environment prefixes;
  for (const RunnerSetting& setting : runner_settings) {
    if (setting.separator != nullptr)
      prefixes[setting.variable] = std::string(setting.value) + setting.separator;
  }
  return review::keeping_failures(review::prefixing_variables(check.run, prefixes), reports_folder);
}

TestReports::TestReports(Task& task, const CheckSpec& check)
    : task_(task),
      check_(check),
      reports_on_stdout_(std::ranges::count(check.report, "stdout") > 0),
      bytes_left_(max_size_of_reports),
      console_(reports_on_stdout_) {}

Result<> TestReports::configure(sandbox::SandboxConfig& sandbox_config,
                                os::Environment& variables) {
  folder_ = TRY(task_.context.folder.open_dir(TRY(task_.workspace.new_scratch_folder())));
  sandbox_config.mounts.push_back(
      {sandbox::Mount::Kind::writable, reports_folder, {folder_.path()}});
  for (const auto& [name, content] : test_probes())
    sandbox_config.files.push_back({os::join(probes_folder, name), std::string(content)});
  for (const RunnerSetting& setting : runner_settings) {
    std::string& value = variables[setting.variable];
    if (value.empty()) {
      value = setting.value;
    } else if (setting.separator != nullptr) {
      value.insert(0, std::string(setting.value) + setting.separator);
    }
  }
  return {};
}

// Polled, because closing an inotify instance would add a grace period of the kernel's to each
// check. A runner takes several intervals to start.
Result<> TestReports::update() {
  if (!next_poll_ || task_.loop.now() >= *next_poll_) {
    poll_reused_reports();
    next_poll_ = task_.loop.now() + report_poll_interval;
  }
  return {};
}

void TestReports::poll_reused_reports() {
  for (const char* name : reused_reports) {
    const std::optional<struct stat> found = folder_.status(name).value_or(std::nullopt);
    if (!found) continue;
    const std::array<int64_t, 3> version{found->st_mtim.tv_sec, found->st_mtim.tv_nsec,
                                         found->st_size};
    ReusedReport& report = reused_[name];
    if (std::exchange(report.version, version) == version) continue;
    std::optional<std::string> content = read_report(folder_, name);
    if (!content) continue;
    if (report.content && !content->starts_with(*report.content))
      collector_.add_requested(name, *report.content);
    report.content = std::move(content);
  }
}

void TestReports::on_output(std::string_view bytes) {
  console_.read(bytes);
  if (reports_on_stdout_) output_ += bytes.substr(0, max_report_size - output_.size());
}

std::optional<std::string> TestReports::read_report(const os::Dir& folder,
                                                    const std::string& name) {
  const std::optional<struct stat> found = folder.status(name).value_or(std::nullopt);
  if (!found || !S_ISREG(found->st_mode)) return std::nullopt;
  const auto size = static_cast<size_t>(found->st_size);
  if (size > std::min(max_report_size, bytes_left_)) return std::nullopt;
  bytes_left_ -= size;
  Result<std::string> content = folder.read_file(name, size);
  if (!content) return std::nullopt;
  return *std::move(content);
}

Result<> TestReports::read_unfiltered_output(const std::string& name) {
  const Result<os::Fd> file = folder_.open_file(name);
  if (!file) return {};
  review::ConsoleReader reader(reports_on_stdout_);
  std::string piece(size_t{1} << 16U, '\0');
  while (bytes_left_ > 0) {
    TRY(os::check_for_interrupts());
    const ssize_t size = ::read(file->get(), piece.data(), std::min(piece.size(), bytes_left_));
    if (size <= 0) break;
    bytes_left_ -= static_cast<size_t>(size);
    reader.read({piece.data(), static_cast<size_t>(size)});
  }
  collector_.add_unfiltered(reader.finish());
  return {};
}

Result<> TestReports::read_reports_folder() {
  for (auto& [name, report] : reused_) report.version = {};
  poll_reused_reports();
  for (const auto& [name, report] : reused_) {
    if (report.content) collector_.add_requested(name, *report.content);
  }
  for (const std::string& name : report_names_in(folder_)) {
    TRY(os::check_for_interrupts());
    if (reused_.contains(name)) continue;
    if (name.ends_with(".out")) {
      TRY(read_unfiltered_output(name));
    } else if (name == googletest_running) {
      collector_.add_requested(name, "");
    } else if (const auto content = read_report(folder_, name)) {
      collector_.add_requested(name, *content);
    }
  }
  const Result<os::Dir> googletest = folder_.open_dir(googletest_reports);
  if (!googletest) return {};
  for (const std::string& name : report_names_in(*googletest)) {
    TRY(os::check_for_interrupts());
    if (const auto content = read_report(*googletest, name))
      collector_.add_googletest(name, *content);
  }
  return {};
}

// Breadth first, since reports lie near the top and the bulk of a build further down.
Result<> TestReports::read_written_reports(const os::Dir& written) {
  Strings patterns = check_.report;
  std::erase(patterns, "stdout");
  const Globs named(patterns);
  size_t entries = 0;
  for (std::deque<std::string> paths{""}; !paths.empty(); paths.pop_front()) {
    const std::string path = paths.front();
    const Result<os::Dir> folder = written.open_dir(path.empty() ? "." : path);
    if (!folder) continue;
    const bool is_searched = std::ranges::none_of(split(path, '/'), holds_no_reports);
    if (!is_searched && named.empty()) continue;
    for (const std::string& name : folder->list().value_or(Strings())) {
      TRY(os::check_for_interrupts());
      if (++entries > max_entries_searched) return {};
      const std::optional<struct stat> found = folder->status(name).value_or(std::nullopt);
      if (!found) continue;
      if (S_ISDIR(found->st_mode)) {
        if (path.size() < max_report_folder_path) paths.push_back(os::join(path, name));
        continue;
      }
      const bool is_named = named.covers(os::join(path, name));
      if (!is_named && !(is_searched && starts_like_report(*folder, name))) continue;
      if (const auto content = read_report(*folder, name)) collector_.add_found(*content, is_named);
    }
  }
  return {};
}

void TestReports::read_printed_junit() {
  const size_t start = output_.find("<testsuite");
  if (start != std::string::npos)
    collector_.add_found(std::string_view(output_).substr(start), true);
}

Result<review::TestRun> TestReports::collect(const os::Dir& written) {
  if (!folder_) return review::TestRun();  // The task was stopped before the check began.
  TRY(read_reports_folder());
  if (written) TRY(read_written_reports(written));
  read_printed_junit();
  review::TestRun run = collector_.finish(console_.finish());
  run.is_reported |= run.ended_early;
  return run;
}

}  // namespace mayfly::task
