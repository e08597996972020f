// What of a task can go to a cluster, and in what form.

#pragma once

#include "cluster/manifest.h"
#include "task/task.h"

namespace mayfly::task {

// Refuses a spec that needs this machine.
Result<> admit_travel(const Spec& spec);

// The spec as a pod is to have it, with what it refers to on this machine.
struct Luggage {
  Spec spec;
  std::map<std::string, std::string> files;
  cluster::SecretValues secrets;
};

// This reads every secret, and runs those that are commands.
Result<Luggage> pack_luggage(Task& task);

// Writes the errand and the base's bundle into `parcel`.
Result<> pack_errand(Task& task, const Luggage& luggage, const os::Dir& parcel);

}  // namespace mayfly::task
