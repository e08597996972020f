// Tells the user what was kept from a task, and the flag that brings it.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// At the start: the credentials that are masked in the spec's mounts and inputs.
void announce_masks(Task& task);

// At the end: adds a note for each left-out program or file that the last output of the command,
// the set-up or a failed check reports as missing.
void note_missed_paths(Task& task);

}  // namespace mayfly::task
