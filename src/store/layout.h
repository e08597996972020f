// The names in a task's folder. A later release has to find them where they are.

#pragma once

namespace mayfly::store::layout {

inline constexpr const char* log = "log";
inline constexpr const char* work = "upper";  // The overlay's upper layer: all the task's edits.
inline constexpr const char* home = "home";
inline constexpr const char* out = "out";  // $MAYFLY_OUT.
inline constexpr const char* side_work = "side-work.patch";
inline constexpr const char* pin = "base";         // A link into bases/; see workspace/base.h.
inline constexpr const char* scratch = "scratch";  // All that dies with the task.
inline constexpr const char* console = "scratch/console";  // A socket, for `attach`.

// The captured commits are in "objects"; see workspace/objects.h.

}  // namespace mayfly::store::layout
