// Finds each reviewer's program and its way to a model, before any work is done or paid for.

#pragma once

#include "task/admission/host_tools.h"
#include "workspace/git/repository.h"

namespace mayfly::task {

// Returns what each reviewer takes from this host, and sets its provider in `spec`.
Result<std::vector<HostTools>> admit_reviewers(const Host& host,
                                               const workspace::Repository& repository, Spec& spec);

}  // namespace mayfly::task
