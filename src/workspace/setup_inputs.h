// The parts of a tree that a set-up's result depends on. The result serves any tree in which they
// are the same.

#pragma once

#include <set>
#include <string>

#include "workspace/git/objects.h"

namespace mayfly::workspace {

struct SetupInputs {
  bool is_everything = true;  // The lists are then empty.
  Strings contents;           // Files and links, and directories with all that is beneath them.
  Strings listings;           // Directories, for the names and modes in them.
  Strings probes;             // Paths, for whether they exist and with which mode.

  void fields(auto& visit) { visit(is_everything, contents, listings, probes); }
};

// The inputs of `command`, which on `tree` has opened the `files` and used the `directories`. A
// look for a file leaves no trace, so this adds the places where one is likely: the directories
// above those, and the paths that the command and its scripts name.
Result<SetupInputs> infer_inputs(Objects& objects, const Oid& tree, const Strings& command,
                                 const std::set<std::string, std::less<>>& files,
                                 const std::set<std::string, std::less<>>& directories);

// Reads only the trees above the inputs.
Result<std::string> digest_of_inputs(Objects& objects, const Oid& tree, const SetupInputs& inputs);

}  // namespace mayfly::workspace
