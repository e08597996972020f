// Finds the repository that a task belongs to, which may have been moved, cloned anew or replaced
// by another since the task began, and delivers to that one only.

#pragma once

#include <string>

#include "store/store.h"
#include "task/admission/host.h"
#include "workspace/delivery.h"

namespace mayfly::task {

// It is looked for where the task began, where it was last seen, and where the user stands.
Result<workspace::Repository> repository_of(const Host& host, store::Store& store,
                                            const TaskRecord& record);

// Notes in the record that the task belongs to `repository`, where that is now. Returns whether
// that is a new place.
bool bind_repository(TaskRecord& record, const workspace::Repository& repository);

// Makes the branch for record.commit, and notes it in the record. `last_seen` is the repository as
// it was found earlier, which is checked again.
Result<> deliver_task(const Host& host, store::Store& store, TaskRecord& record,
                      const workspace::Repository& last_seen, const workspace::Delivery& delivery);

}  // namespace mayfly::task
