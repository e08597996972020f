// Reading and writing a live workbench's files. It is done by commands inside, so a path or a link
// reaches nothing that the task itself cannot.

#pragma once

#include "task/rpc/task_client.h"

namespace mayfly::task {

inline constexpr uint64_t max_workbench_file_size = max_exec_input;

// Paths are as ExecRequest::directory.
Result<CapturedCommand> start_reading(const TaskClient& task, const std::string& path);

// Makes the folders on the way. A file that exists keeps its mode.
Result<CapturedCommand> start_writing(const TaskClient& task, const std::string& path,
                                      std::string_view content);

// Of either. The content is `output.text`, and is never cut.
Result<ExecResult> finish_with_file(CapturedCommand& command, const std::string& path);

// `content` with `old_text` replaced, which has to be there exactly once unless `everywhere`.
Result<std::string> edited(std::string_view content, std::string_view old_text,
                           std::string_view new_text, bool everywhere);

}  // namespace mayfly::task
