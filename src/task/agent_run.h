// Runs a preset's agent as the task's command, and hands rejected work back to it.

#pragma once

#include "task/execution.h"

namespace mayfly::task {

// As execute. The agent's arguments and variables are added to `program`.
Result<Ending> run_agent(Task& task, const Room& room, sandbox::Program program,
                         Supervision supervision);

// Whether the agent gets another attempt after `verdict`. If so, the record forgets the last one.
Result<bool> hand_back(Task& task, const Verdict& verdict);

// Agents file a conversation under the workspace's path, so one that has moved begins a new one.
void restart_conversation(Task& task);

}  // namespace mayfly::task
