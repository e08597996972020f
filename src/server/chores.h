// The server's jobs that no verb of the command line does.

#pragma once

#include "server/jobs.h"
#include "server/server.h"

namespace mayfly::server {

// The hidden first argument that turns the executable into one.
inline constexpr std::string_view chore_argument = "__chore";

struct Chore {
  enum class Kind {
    submit,   // Admits a request and queues it. Prints {"id", "is_new"}.
    start,    // Starts a queued submission, or marks it as failed.
    cancel,   // Takes one out of the queue.
    recover,  // Ends the tasks whose supervisors have died.
    trace,    // Exports the runs that have ended.
  };

  Kind kind = Kind::recover;
  std::string subject;  // A submission's id; for `submit`, its idempotency key.
  std::string request;  // JSON: {"driven", "wishes"}.

  void fields(auto& visit) { visit(kind, subject, request); }
};

// The chore gets the server's spec as it was at the start, and reads no file of it again.
JobRequest chore_job(const task::Host& host, const Settings& settings, Lane lane,
                     const Chore& chore);

int chore_main(os::Environment environment);

}  // namespace mayfly::server
