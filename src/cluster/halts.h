// A namespace's halts are a ConfigMap, which every client reads before it starts a task and every
// pod has mounted. A mount follows late, so each change has a serial number, a halt's value is the
// one that set it, and a pod obeys only those after the one that its client saw.

#pragma once

#include "cluster/kubectl.h"

namespace mayfly::cluster {

// The keys that would halt a task of that class.
Strings halt_keys(const std::string& task_class);

// Refuses if it is halted. Returns the serial number.
Result<int64_t> require_unhalted(const Kubectl& kubectl, const std::string& task_class);

// An empty class stands for all. Returns, once their programs have ended, the ids of the tasks that
// had a running pod, whichever client started them.
Result<Strings> halt_namespace(const Kubectl& kubectl, const std::string& task_class);

// Without a class, lifts every halt. Returns whether any still stands.
Result<bool> unhalt_namespace(const Kubectl& kubectl, const std::string& task_class);

}  // namespace mayfly::cluster
