// The built-in agent as a reviewer. It runs inside the reviewer's workbench as any preset's agent
// does, reads a ReviewBrief from its input, has a shell as its one tool, and prints a transcript.

#pragma once

namespace mayfly::builtin {

int reviewer_main();

}  // namespace mayfly::builtin
