// Tells the task's owner that a person is needed, by the spec's `escalate` command.

#pragma once

#include "task/task.h"

namespace mayfly::task {

// The program's absolute path, or a refusal that names `key`.
Result<std::string> locate_host_program(const Host& host, const HostCommand& command,
                                        std::string_view key);

// Starts the command and does not wait. Whatever becomes of it, the task goes on. `request` is the
// id of one that waits for approval.
Result<> escalate(Task& task, const std::string& code, const std::string& message,
                  const std::string& request = {});

// For a task that has ended: escalates if it now needs a person, lets go of its folder, and waits
// a while for every command that was started.
Result<> finish_escalations(Task& task);

}  // namespace mayfly::task
