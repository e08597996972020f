// A partial clone lacks objects, which git would fetch one at a time and the isolated git cannot
// fetch at all. The user's own git fetches them here, in batches, into the user's repository.

#pragma once

#include "workspace/base.h"
#include "workspace/missing_content.h"

namespace mayfly::workspace {

// `window` is the visible commits, newest first; with `whole`, all their ancestors are visible too.
// Returns a window whose objects are all present. If they cannot be fetched, that may be the first
// commit alone.
Result<std::vector<Oid>> complete_window(const BaseRequest& request, std::vector<Oid> window,
                                         bool whole, MissingContent& missing_content);

}  // namespace mayfly::workspace
