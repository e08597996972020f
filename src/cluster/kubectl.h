// The user's own kubectl, and so the user's own logins, plug-ins and proxies. Paths are given to it
// raw, which makes each call one request to the API server.
//
// An error's code is one of "cluster." and no_kubectl, unconfigured, unreachable, forbidden,
// absent, conflict or refused.

#pragma once

#include "model/kubernetes.h"
#include "model/record/json.h"
#include "os/process.h"

namespace mayfly::cluster {

class Kubectl {
 public:
  // The namespace that `spec` means now. This asks no server.
  static Result<Kubectl> choose(const os::Environment& environment, const KubernetesSpec& spec);
  static Result<Kubectl> open(const os::Environment& environment, ClusterAddress address);

  const ClusterAddress& address() const { return address_; }

  // A resource is as "pods", "jobs/NAME" or "pods?labelSelector=a".
  Result<Json> get(std::string_view resource) const;
  Result<Json> create(std::string_view resource, const Json& object) const;
  Result<Json> replace(std::string_view resource, const Json& object) const;

  // With all that it owns. One that is absent is no error.
  Result<> remove(std::string_view resource) const;

  // Prints a line of JSON for each change.
  os::Command watch(std::string_view resource) const;

  // Runs Mayfly in a pod, with one of the arguments of protocol.h.
  os::Command exec(const std::string& pod, std::string_view role, bool with_input) const;

  // `said` is what a kubectl that failed printed.
  Error explain(std::string_view said) const;

 private:
  os::Command command(const Strings& arguments) const;
  std::string path_of(std::string_view resource) const;
  Result<Json> request(const char* verb, std::string_view resource, std::string_view body) const;

  std::string program_;
  os::Environment environment_;
  ClusterAddress address_;
};

// Empty unless a text is at that JSON pointer.
std::string text_at(const Json& document, const char* pointer);

// Likewise for an array.
Json items_at(const Json& document, const char* pointer);

}  // namespace mayfly::cluster
