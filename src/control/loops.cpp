#include "control/loops.h"

namespace mayfly::control {
namespace {

struct Rule {
  std::string_view key;
  int64_t limit;
  LoopCounter& counter;
  std::string_view advice;
};

}  // namespace

std::optional<Loop> LoopDetector::observe(const Observation& seen) {
  const Turn turn = reader_.read(seen);
  if (waiting_.excuses(turn, seen)) {
    repeats_.interrupt();
    same_error_.start_afresh();
    if (!turn.changed()) return {};
  }
  // The most telling diagnosis first.
  const std::array rules{
      Rule{"reverts", limits_.reverts, reverts_,
           "Settle on one version, or take another approach. If these are experiments, write each "
           "finding to a file in $MAYFLY_OUT."},
      Rule{"repeats", limits_.repeats, repeats_,
           "Doing it again will not change the result, so take another approach. If you are "
           "waiting for something, check that it is still running, and sleep between looks."},
      Rule{"same_error", limits_.same_error, same_error_,
           "Find its cause before you try again. If it is beyond your reach, say so and finish."},
      Rule{"idle_calls", limits_.idle_calls, idle_calls_,
           "Act on what you have learned, or finish. If you need to read on, write your findings "
           "so far to a file in $MAYFLY_OUT."}};

  std::optional<Loop> loop;
  const Rule* broken = nullptr;
  for (const Rule& rule : rules) {
    if (rule.limit <= 0) continue;
    std::optional<Diagnosis> found = rule.counter.count(turn, rule.limit);
    if (!found || (broken != nullptr && (broken->counter.warned || !rule.counter.warned))) continue;
    broken = &rule;
    loop = Loop{rule.counter.warned ? Loop::Action::stop : Loop::Action::warn, rule.key,
                rule.advice, *std::move(found)};
  }
  if (broken == nullptr || broken->counter.warned) return loop;
  broken->counter.warned = true;
  // One loop often shows in several ways, and earns one warning.
  for (const Rule& rule : rules) {
    if (&rule == broken || !rule.counter.warned) rule.counter.start_afresh();
  }
  return loop;
}

}  // namespace mayfly::control
