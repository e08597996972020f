// `mayfly serve`: the API, the page and the metrics. It has no rules of its own.
//
// The server has one thread, which only reads the store and so never waits for a lock. Anything
// that writes or may be slow runs as a job: a child process that runs either a CLI command or an
// internal job. Jobs, and the tasks that they start, outlive the server.

#pragma once

#include "server/settings.h"

namespace mayfly::server {

// Until SIGINT, SIGTERM or SIGHUP. `host` must not have the tokens in its environment.
Result<> serve(const task::Host& host, const Settings& settings, const Hooks& hooks);

}  // namespace mayfly::server
