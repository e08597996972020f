// What is done to a whole namespace of a cluster. The store remembers which ones it has to do with:
//
//   clusters/client             its own name there, on each of its Jobs
//   clusters/used-<digest>      a ClusterAddress in which it may have Jobs
//   clusters/halted-<digest>    one that it has halted

#pragma once

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

// Before a Job is made there. Returns the store's name.
Result<std::string> enter_namespace(store::Store& store, const ClusterAddress& address);

// The one that `run --on kubernetes` would use from here.
Result<ClusterAddress> current_namespace(const Host& host, store::Store& store);

// Those of the live tasks, and those that this store has halted.
Result<std::vector<ClusterAddress>> live_namespaces(store::Store& store);
Result<std::vector<ClusterAddress>> halted_namespaces(store::Store& store);

// As cluster/halts.h, for each of them.
Result<Strings> halt_namespaces(const Host& host, store::Store& store,
                                const std::vector<ClusterAddress>& addresses,
                                const std::string& task_class);
Result<> unhalt_namespaces(const Host& host, store::Store& store,
                           const std::vector<ClusterAddress>& addresses,
                           const std::string& task_class);

struct Swept {
  Strings jobs;
  Strings troubles;  // With namespaces that are left for the next time.
};

// Removes this store's Jobs that no task will collect from.
Result<Swept> sweep_namespaces(const Host& host, store::Store& store);

}  // namespace mayfly::task
