#include "drill/plays.h"

#include <fmt/core.h>

namespace mayfly::drill {
namespace {

std::string described(const Ending& ending) {
  return fmt::format("Mayfly exited with {} ({}{}{})", ending.exit,
                     ending.state.empty() ? "no report" : ending.state,
                     ending.message.empty() ? "" : ": ", shortened(ending.message, 300));
}

}  // namespace

Expectation withheld(const Ending& ending, int exit, std::string_view code) {
  if (ending.has_branch) return {false, "a branch was made"};
  return {ending.exit == exit && ending.code == code, described(ending)};
}

Expectation delivered(const Stage& stage, const Ending& ending, std::string_view path,
                      std::string_view content) {
  if (ending.exit != 0 || ending.state != "accepted") return {false, described(ending)};
  return {ending.has_branch && stage.on_branch(path) == content,
          fmt::format("no branch has the agent's {}", path)};
}

}  // namespace mayfly::drill
