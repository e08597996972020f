// A cached layer's folder: the layer in files/, and beside it lines of a name, a space and a value.

#pragma once

#include <functional>
#include <map>

#include "os/dir.h"
#include "workspace/gaps.h"

namespace mayfly::workspace {

// A folder in a family that is being written, or whose writer died.
inline constexpr std::string_view unfinished_prefix = "unfinished-";

using Facts = std::map<std::string, std::string>;
Result<Facts> read_facts(const os::Dir& cache, const std::string& layer);

// A list is one value: in hexadecimal, with a NUL after each item.
std::string list_value(const Strings& items);
Strings list_in(std::string_view value);

// `checkout` is the root of the worktree in which the gaps were found.
void put_gaps(Facts& facts, const Gaps& gaps, const std::string& checkout);
Gaps gaps_in(Facts& facts);

// The folder appears whole or not at all, even after a power loss.
Result<> publish(const os::Dir& family, const std::string& name,
                 const std::function<Result<Facts>(const os::Dir& folder)>& fill);

struct Edition {
  std::string name;
  std::optional<Facts> facts;  // Nothing if it has yet to be written.
};

// A layer never changes, so one whose gaps may have closed is succeeded under another name.
Result<Edition> current_edition(const os::Dir& cache, const std::string& name,
                                const std::string& checkout);

}  // namespace mayfly::workspace
