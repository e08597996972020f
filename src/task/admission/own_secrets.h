// The values that must not leave a task: those of its secrets, and their placeholders.
//
// A task is given no value, but can come by one in a mounted file or a server's reply. So values
// that its gateway never fetched count too, if reading them runs nothing and asks nobody.

#pragma once

#include "gateway/secrets/vault.h"
#include "model/spec/spec.h"
#include "review/secret_finder.h"

namespace mayfly::task {

// The spec's, and the model provider's key.
Secrets all_secrets(const Spec& spec);

// From variables and plain files.
review::OwnSecrets values_at_hand(const Secrets& secrets, const os::Environment& environment);

// Adds what the task has been given, and what was fetched for it, so far.
review::OwnSecrets with_vault(review::OwnSecrets own, const Secrets& secrets,
                              gateway::Vault& vault);

// The variables for which `own` has no value to look for.
Strings unknown_values(const Secrets& secrets, const review::OwnSecrets& own);

}  // namespace mayfly::task
