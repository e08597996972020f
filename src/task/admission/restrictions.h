// Restrictions that a task gets although its own spec does not list them. Each comes as a layer of
// the spec, so it is stored with the task and holds when that is resumed or forked.

#pragma once

#include <optional>
#include <string>

#include "model/spec/layers.h"
#include "task/admission/host.h"
#include "workspace/git/repository.h"

namespace mayfly::task {

// A layer over `spec` that keeps the `hide`, `protect` and `write` of `own`, the repository's
// mayfly.toml. It only ever narrows the task, so it needs no trust. Nothing if it adds nothing.
Result<std::optional<SpecLayer>> inherited_restrictions(const Spec& spec, const SpecLayer& own);

// A layer over `spec` that hides the files of the commit `start` which HEAD has under hidden names.
Result<std::optional<SpecLayer>> hide_earlier_names(const Host& host, const Spec& spec,
                                                    const workspace::Repository& repository,
                                                    const workspace::Oid& start);

}  // namespace mayfly::task
