// Writes the two layers of a base into its family's folder, as base.h lays them out.

#pragma once

#include <map>

#include "workspace/base.h"

namespace mayfly::workspace {

// A layer's facts: lines of a name, a space and a value.
using Facts = std::map<std::string, std::string>;
Result<Facts> read_facts(const os::Dir& cache, const std::string& layer);

// A list of paths is one value: in hexadecimal, with a NUL after each.
Strings paths_in(std::string_view value);

// Whether the snapshot holds its commit's whole history, and not just its tree.
bool snapshot_has_history(const WorkspaceSpec& spec);

// The caller holds the family's lock.
Result<> build_base(const BaseRequest& request, Objects& objects, const os::Dir& family,
                    const std::string& name);

}  // namespace mayfly::workspace
