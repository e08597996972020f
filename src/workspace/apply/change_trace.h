// Whether a change that was once made to a file is still in it after further edits. A merge cannot
// tell: it repeats a change whose lines have been moved, and conflicts with one that was reworded.

#pragma once

#include <string_view>

namespace mayfly::workspace {

enum class ChangeTrace {
  none,       // The change was undone, or never made.
  rewritten,  // Its place in the file is neither as it was before nor as the change left it.
  kept,       // Most of it is there.
};

// `before` and `after` are the file's content on either side of the change.
ChangeTrace trace_change(std::string_view before, std::string_view after, std::string_view now);

}  // namespace mayfly::workspace
