// What a task takes from this host without its spec naming it: the toolchains on PATH and, with a
// preset, the agent's program and its way to the model.

#pragma once

#include <optional>

#include "agents/launch.h"
#include "agents/toolchains.h"
#include "task/host.h"

namespace mayfly::task {

struct Equipment {
  agents::Toolchains toolchains;
  std::optional<agents::Agent> agent;
};

// Also sets spec.agent.provider, which the reach is judged with. An agent without an objective
// is interactive, and is refused unless the task `has_terminal`.
Result<Equipment> equip(const Host& host, const std::string& checkout, const std::string& git_dir,
                        Spec& spec, bool has_terminal);

}  // namespace mayfly::task
