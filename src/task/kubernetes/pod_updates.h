// Takes what a pod tells of its task into the record, the journal and the log. A pod may have been
// taken over, so it has no say in what the task is, what it made or whether that is delivered.

#pragma once

#include "cluster/protocol.h"
#include "task/state/task.h"

namespace mayfly::task {

void adopt_pods_record(Task& task, const TaskRecord& there);

Result<> apply_pod_update(Task& task, const cluster::StatusUpdate& news);

}  // namespace mayfly::task
