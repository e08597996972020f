// A task's supervisor while the task is in a pod. It keeps the record, the journal and the log in
// step with the pod's, and answers the control socket by asking the pod. So every other command
// treats the task as any other. See cluster/protocol.h.

#pragma once

#include "cluster/kubectl.h"
#include "cluster/message_pipe.h"
#include "task/kubernetes/pod_updates.h"

namespace mayfly::task {

// Until the pod's result is in `transfer_dir`, and on the disk. Otherwise returns why it never will
// be. A cluster that cannot be reached is tried again until the Job's deadline.
Result<std::optional<Error>> supervise_pod(Task& task, const cluster::Kubectl& kubectl,
                                           const os::Dir& transfer_dir, int output);

}  // namespace mayfly::task
