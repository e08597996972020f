// A task's Job and Secret, as the API takes them.

#pragma once

#include "cluster/protocol.h"
#include "model/record/json.h"
#include "model/spec/spec.h"

namespace mayfly::cluster {

// The ConfigMap that every pod mounts. See halts.h.
inline constexpr const char* halts_name = "mayfly-halts";

inline constexpr const char* managed_selector = "app.kubernetes.io/managed-by%3Dmayfly";

// By their names in the Secret.
using SecretValues = std::map<std::string, std::string>;

struct JobPlan {
  const Spec& spec;  // As the pod gets it.
  PodConfig pod_config;
  std::string client;  // Tells one store's Jobs from another's.
  bool has_secrets = false;

  std::string name() const;

  // From its creation until the cluster ends it, whatever has become of Mayfly.
  Duration lifetime() const;
};

std::string image_for(const KubernetesSpec& spec);

Json job_manifest(const JobPlan& plan);

// It belongs to the Job with that uid, and so goes with it.
Json secret_manifest(const JobPlan& plan, const std::string& job_uid, const SecretValues& values);

}  // namespace mayfly::cluster
