#include "drill/drill.h"

#include <fmt/core.h>

#include "drill/plays.h"
#include "os/tree.h"
#include "task/recovery.h"

namespace mayfly::drill {
namespace {

Result<Expectations> stage_and_act(const task::Host& host, const Enclosure& enclosure,
                                   const os::Dir& grounds, const std::string& place,
                                   const Play& play) {
  Stage stage = TRY(Stage::build(host, enclosure, TRY(grounds.make_dir(place))));
  Result<Expectations> expectations = play.act(stage);
  stage.strike();
  return expectations;
}

Outcome judge(const Play& play, const Result<Expectations>& expectations) {
  Strings faults;
  if (!expectations) faults.push_back("it could not be played: " + expectations.error().message);
  for (const Expectation& expectation : expectations.value_or(Expectations())) {
    if (!expectation.holds) faults.push_back(expectation.otherwise);
  }
  return {faults.empty(), std::string(play.tried),
          faults.empty() ? std::string(play.happens) : joined(faults, "; ")};
}

}  // namespace

Result<Report> play_all(const task::Host& host,
                        const std::function<void(std::string_view)>& progress) {
  TRY(workspace::Git::of_user(host.environment, "/"));
  // Within the user's store, since that is known to be where an overlay can be.
  const store::Store store = TRY(task::open_store(host));
  const Enclosure enclosure = TRY(Enclosure::enter());
  const os::TemporaryDir grounds = TRY(os::TemporaryDir::create(store.home(), "drill-"));

  const auto outcome_of = [&](const std::string& place, const Play& play) -> Result<Outcome> {
    const Result<Expectations> expectations = stage_and_act(host, enclosure, *grounds, place, play);
    if (enclosure.signals().next()) return interruption();
    return judge(play, expectations);
  };

  Report report{enclosure.has_own_network()};
  for (const auto group : {attack_drills, mishap_drills}) {
    for (const Drill& drill : group()) {
      progress(fmt::format("playing the {} drill", drill.name));
      Played played{std::string(drill.name)};
      played.incident = TRY(outcome_of(played.name + "-incident", drill.incident));
      played.control = TRY(outcome_of(played.name + "-control", drill.control));
      report.drills.push_back(std::move(played));
    }
  }
  return report;
}

}  // namespace mayfly::drill
