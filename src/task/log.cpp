#include "task/log.h"

#include <fmt/core.h>

#include "store/layout.h"

namespace mayfly::task {

Result<Log> Log::create(const os::Dir& folder, uint64_t limit, uint64_t used) {
  Log log;
  log.file_ = TRY(folder.open_file(store::layout::log, O_WRONLY | O_CREAT | O_APPEND, 0600));
  log.limit_ = std::max(limit, used);
  log.size_ = used;
  log.at_line_start_ = used == 0;
  return log;
}

Result<bool> Log::append(std::string_view bytes) {
  const std::string_view fitting = bytes.substr(0, limit_ - size_);
  TRY(os::write_all(file_.get(), fitting, "the task's log"));
  size_ += fitting.size();
  if (!fitting.empty()) at_line_start_ = fitting.ends_with('\n');
  return fitting.size() == bytes.size();
}

Result<> Log::heading(std::string_view text) {
  const std::string line =
      fmt::format("{}--- mayfly: {} ---\n", at_line_start_ ? "" : "\n", printable(text));
  at_line_start_ = true;
  return os::write_all(file_.get(), line, "the task's log");
}

}  // namespace mayfly::task
