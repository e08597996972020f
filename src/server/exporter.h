// Sends each run's spans to an OTLP/HTTP collector once the run has ended. How far a collector has
// got is in the store, as serving/traces-<digest of its URL>, so no restart loses a run.

#pragma once

#include "gateway/http/blocking_client.h"
#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::server {

struct Collector {
  gateway::PostRequest posting;  // But for the body.
  bool takes_json = false;
  bool wants_content = false;
  std::map<std::string, std::string> resource;

  // From the standard OTEL_* variables. Nothing unless they name an endpoint.
  static Result<std::optional<Collector>> from(const os::Environment& environment);
};

// A collector that is new to the store gets the runs that end from now on.
Result<> begin_tracing(store::Store& store, const Collector& collector);
Result<bool> has_unsent_runs(store::Store& store, const Collector& collector);

// This blocks, so the server runs it as an internal job.
Result<> export_traces(const task::Host& host);

}  // namespace mayfly::server
