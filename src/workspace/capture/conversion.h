// Stores the files whose attributes change their bytes on the way into git: line endings, $Id$ and
// encodings. Git does the converting, in a scratch folder that holds nothing but links to those
// files and their attribute files, and with no configuration, so it has no filter to run:
// those come later, in clean_filter.h.

#pragma once

#include <vector>

#include "workspace/scan.h"

namespace mayfly::workspace {

struct Converted {
  std::map<std::string, Oid> blobs;  // By path.

  // What the user's git would have refused to store.
  std::vector<Finding> unconverted;
};

Result<Converted> convert(const Repository& repository, Objects& objects, const os::Dir& upper,
                          const Scan& scan, const os::Dir& scratch);

}  // namespace mayfly::workspace
