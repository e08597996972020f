// Writes the files of a merge to a scratch folder as git would check them out, with the user's line
// endings, encodings and filters.

#pragma once

#include "workspace/apply/checkout_merge.h"

namespace mayfly::workspace {

// Each file or link that the merge adds or changes, at its path beneath `files`.
Result<> render_merge(const Repository& repository, const CheckoutMerge& merge, Objects& objects,
                      const os::Dir& scratch, const os::Dir& files);

}  // namespace mayfly::workspace
