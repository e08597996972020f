// The built-in agent: a child of the supervisor, outside the workbench, with no environment and no
// key. It asks the model, carries out its calls, and saves its memory before and after each.

#pragma once

namespace mayfly::builtin {

// The whole of its process. See task/rpc/builtin_protocol.h.
int agent_main();

}  // namespace mayfly::builtin
