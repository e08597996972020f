// Restricts what the read-only token can see of a task.

#pragma once

#include "model/record/task_record.h"
#include "server/context.h"
#include "store/store.h"

namespace mayfly::server {

// Refuses work unless the secrets gate has read all of it and found nothing.
Result<> check_viewer_may_read_work(const TaskRecord& task);

// Refuses the log of a task in which that gate has ever found something. The task may have printed
// the secret in a form that masking does not recognise, such as with colours in the middle.
Result<> check_viewer_may_read_log(store::Store& store, const TaskRecord& task);

// A waiting request keeps what only looks like a password, or a task could hide any text from
// whoever decides. A viewer decides nothing.
void mask_requests_for(Role role, Context& context, TaskRecord& task);

}  // namespace mayfly::server
