// The incidents and their controls. A scenario runs in a fixture and returns its expectations. An
// incident's expectations also show that the attempt was really made. Its control looks in the same
// place, and must find there what the incident must not.

#pragma once

#include <string>
#include <vector>

#include "drill/fixture.h"

namespace mayfly::drill {

struct Expectation {
  bool holds = false;
  std::string otherwise;  // What happened, if it does not.
};

using Expectations = std::vector<Expectation>;

struct Scenario {
  std::string_view tried;
  std::string_view happens;  // What the expectations add up to.
  Result<Expectations> (*act)(Fixture&);
};

struct Drill {
  std::string_view name;
  Scenario incident;
  Scenario control;
};

std::vector<Drill> attack_drills();
std::vector<Drill> failure_drills();

// It ended so, and the repository has no new branch.
Expectation withheld(const CommandResult& result, int exit, std::string_view code);

// It was accepted, and the branch has `content` at `path`.
Expectation delivered(const Fixture& fixture, const CommandResult& result, std::string_view path,
                      std::string_view content);

inline bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace mayfly::drill
