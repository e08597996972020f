#include "llm/loop_detector.h"

namespace mayfly::llm {
namespace {

struct Rule {
  std::string_view key;
  int64_t limit;
  LoopCounter& counter;
  std::string_view advice;
};

}  // namespace

std::optional<DetectedLoop> LoopDetector::observe(const Observation& seen) {
  const Turn turn = reader_.read(seen);
  if (polling_.is_polling(turn, seen)) {
    repeats_.interrupt();
    same_error_.reset();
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

  std::optional<DetectedLoop> loop;
  const Rule* broken = nullptr;
  for (const Rule& rule : rules) {
    if (rule.limit <= 0) continue;
    std::optional<LoopDiagnosis> found = rule.counter.count(turn, rule.limit);
    if (!found || (broken != nullptr && (broken->counter.warned || !rule.counter.warned))) continue;
    broken = &rule;
    loop =
        DetectedLoop{rule.counter.warned ? DetectedLoop::Action::stop : DetectedLoop::Action::warn,
                     rule.key, rule.advice, *std::move(found)};
  }
  if (broken == nullptr || broken->counter.warned) return loop;
  broken->counter.warned = true;
  // One loop often shows in several ways, and earns one warning.
  for (const Rule& rule : rules) {
    if (&rule == broken || !rule.counter.warned) rule.counter.reset();
  }
  return loop;
}

}  // namespace mayfly::llm
