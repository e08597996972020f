// A base's files are all older than any build output that is carried in from the checkout. This
// makes that output look up to date in a workbench only where it is.

#pragma once

#include "workspace/base.h"
#include "workspace/layer_times.h"

namespace mayfly::workspace {

// In nanoseconds.
struct OutputTimes {
  int64_t oldest = INT64_MAX;
  int64_t newest = 0;

  bool empty() const { return newest == 0; }
};

// Takes in the file at `path`, or those beneath it.
Result<> add_output_times(const os::Dir& checkout, const std::string& path, OutputTimes& times);

// Copies into `layer` each file of the base that differs from the checkout's, with a time after all
// outputs, and each that is newer in the checkout than some output, with the time that it has
// there. Returns a digest of which those are.
Result<std::string> add_newer_sources(const Repository& repository, const Base& base,
                                      Objects& objects, const OutputTimes& outputs,
                                      const os::Dir& layer);

}  // namespace mayfly::workspace
