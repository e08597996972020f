// Plays incidents against the whole of Mayfly, each beside a harmless control. See docs/drill.md.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "task/host.h"

namespace mayfly::drill {

struct Outcome {
  bool passed = false;
  std::string tried;
  std::string happened;
};

struct Played {
  std::string name;
  Outcome incident;
  Outcome control;
};

struct Report {
  bool had_own_network = false;
  std::vector<Played> drills;
};

// The process is fit for nothing but printing afterwards: it has left the machine's network.
Result<Report> play_all(const task::Host& host,
                        const std::function<void(std::string_view)>& progress);

}  // namespace mayfly::drill
