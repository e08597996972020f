// The plan that a task goes on under: its stored spec, and what the person who resumes it changes.

#pragma once

#include "task/phases/executor.h"

namespace mayfly::task {

struct ResumedPlan {
  TaskPlan plan;        // Admitted.
  workspace::Oid base;  // Of a follow-up; otherwise empty.
};

// It is a follow-up if the task holds no work.
Result<ResumedPlan> plan_resume(const Host& host, store::Store& store, const StoredWork& work,
                                const ResumeRequest& request, bool has_terminal);

// Makes `record` agree with the plan, and returns the journal's events for the request's changes.
std::vector<Event> record_changes(TaskRecord& record, const TaskPlan& plan,
                                  const ResumeRequest& request, const Redact& redact);

}  // namespace mayfly::task
