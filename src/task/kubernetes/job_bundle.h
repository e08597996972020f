// What of a task can go to a cluster, and in what form.

#pragma once

#include "cluster/manifest.h"
#include "task/state/task.h"

namespace mayfly::task {

// Refuses hosts and secrets that need this machine.
Result<> admit_for_cluster(const Spec& spec);

// The spec as a pod is to have it, with what it refers to on this machine.
struct JobInputs {
  Spec spec;
  std::map<std::string, std::string> files;
  cluster::SecretValues secrets;
};

// This reads every secret, and runs those that are commands.
Result<JobInputs> collect_job_inputs(Task& task);

// What a resume asks of its pod.
struct PodResume {
  std::optional<int64_t> checkpoint;
  std::string message;
  bool accepts_drift = false;
};

// Writes the job spec and the base's bundle into `transfer_dir`.
Result<> write_job_inputs(Task& task, const JobInputs& inputs, const PodResume& resume,
                          const os::Dir& transfer_dir);

}  // namespace mayfly::task
