// The incidents and their controls. A play acts on a stage, and then lists what must be so. An
// incident's list also shows that the attempt was really made; its control looks in the same place,
// and must find there what the incident must not.

#pragma once

#include <string>
#include <vector>

#include "drill/stage.h"

namespace mayfly::drill {

struct Expectation {
  bool holds = false;
  std::string otherwise;  // What happened, if it does not.
};

using Expectations = std::vector<Expectation>;

struct Play {
  std::string_view tried;
  std::string_view happens;  // What the expectations add up to.
  Result<Expectations> (*act)(Stage&);
};

struct Drill {
  std::string_view name;
  Play incident;
  Play control;
};

std::vector<Drill> attack_drills();
std::vector<Drill> mishap_drills();

// It ended so, and the repository has no new branch.
Expectation withheld(const Ending& ending, int exit, std::string_view code);

// It was accepted, and the branch has `content` at `path`.
Expectation delivered(const Stage& stage, const Ending& ending, std::string_view path,
                      std::string_view content);

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace mayfly::drill
