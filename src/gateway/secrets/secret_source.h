// Fetches a secret's value from where the user keeps it. This blocks, so it runs in a helper
// process. No error repeats a source's output, since the agent and the journal see errors.

#pragma once

#include "gateway/http/blocking_client.h"
#include "gateway/secrets/fetched_secret.h"

namespace mayfly::gateway {

Result<std::string> read_stored(const StoredSecret& source, const os::Environment& environment);
Result<FetchedSecret> fetch_secret(const Secret& secret, const HostAccess& host);

// Refuses, before the task starts, a variable that is not set or a file that is not there. It
// reads no file and runs no command.
Result<> check_source(const Secret& secret, const os::Environment& environment);

// The value, if reading it runs nothing and asks nobody: a variable's, or a plain file's.
std::optional<std::string> read_if_local(const Secret& secret, const os::Environment& environment);

}  // namespace mayfly::gateway
