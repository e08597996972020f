// A task's supervisor while the task is in a pod. It keeps the record, the journal and the log in
// step with the pod's, and answers the operator's line by asking the pod. So every other command
// treats the task as any other. See cluster/protocol.h.

#pragma once

#include "cluster/kubectl.h"
#include "cluster/line.h"
#include "task/pod_news.h"

namespace mayfly::task {

// Until the pod's parcel is in `parcel`, and on the disk. Otherwise returns why it never will be.
// A cluster that cannot be reached is tried again until the Job's deadline.
Result<std::optional<Error>> liaise(Task& task, const cluster::Kubectl& kubectl,
                                    const os::Dir& parcel, int output);

}  // namespace mayfly::task
