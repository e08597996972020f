#include "review/tests/runners/console.h"

namespace mayfly::review {
namespace {

constexpr size_t max_console_line = 4096;

}  // namespace

void ConsoleReader::read(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t end = bytes.find_first_of("\r\n");
    line_ += bytes.substr(0, std::min(end, max_console_line - line_.size()));
    if (end == std::string_view::npos) return;
    end_line();
    bytes.remove_prefix(end + 1);
  }
}

void ConsoleReader::end_line() {
  if (line_.find('\x1b') != std::string::npos)
    line_ = plain_output(replace_all(line_, "\x1b(B", ""));
  // The first that knows the line has it.
  if (!line_.empty() && !summaries_.read(line_) && !go_.read(line_) && !cargo_.read(line_) &&
      !tap_.read(line_)) {
    node_.read(line_);
  }
  line_.clear();
}

PrintedRuns ConsoleReader::finish() {
  end_line();
  PrintedRuns runs = summaries_.finish();
  const auto add = [&](TestRunner runner, TestRun run) {
    if (run.is_reported) runs[runner].run = std::move(run);
  };
  add(TestRunner::cargo, cargo_.finish());
  add(TestRunner::go, go_.finish());
  add(TestRunner::node, node_.finish());
  add(TestRunner::tap, tap_.finish());
  return runs;
}

}  // namespace mayfly::review
