// Finds which part of a task's branch another branch still lacks.

#pragma once

#include "task/supervisor/landing.h"

namespace mayfly::task {

// The commit with which `source` arrived in the request's target. Empty if there is none.
Result<workspace::Oid> earlier_landing(const LandingRequest& request, const workspace::Oid& source);

// The commit after which the work to land begins. That leaves out the user's uncommitted changes,
// the branch that the task was started from, and the rounds that the target has. Refuses work that
// builds on another task's which the target lacks.
Result<workspace::Oid> start_of_work(const LandingRequest& request, workspace::Objects& objects);

}  // namespace mayfly::task
