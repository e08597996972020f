// One counter for each key of [loops]. Each is given every turn that is not excused as waiting,
// and reports when it reaches its limit. After a warning it counts afresh, so that a stop takes as
// much evidence again.

#pragma once

#include <array>
#include <map>

#include "llm/turn.h"
#include "os/text.h"

namespace mayfly::llm {

struct LoopDiagnosis {
  std::string message;  // Quotes nothing of the task's: the agent hears it in Mayfly's voice.
  Strings evidence;
};

class LoopCounter {
 public:
  virtual ~LoopCounter() = default;

  virtual std::optional<LoopDiagnosis> count(const Turn& turn, int64_t limit) = 0;
  virtual void reset() = 0;

  // Whether a warning stands. The counter withdraws it once the agent has changed course.
  bool warned = false;

 protected:
  // After this many turns without a trace of the loop, it is over.
  static constexpr int64_t calm_turns = 50;

  // What also happens in honest work counts for a part of `whole`.
  static constexpr int64_t whole = 20;
};

class RepeatCounter : public LoopCounter {
 public:
  static constexpr size_t max_cycle = 8;

  std::optional<LoopDiagnosis> count(const Turn& turn, int64_t limit) override;
  void reset() override { runs_ = {}; }

  // A wait came between, so what follows is no repeat of what went before.
  void interrupt();

 private:
  struct Run {
    int64_t turns = 0;  // In a row, each equal to the one a cycle before it.
    int64_t weight = 0;
  };

  LoopDiagnosis diagnose(size_t cycle) const;

  std::deque<Turn> last_;                // The newest first.
  std::array<Run, max_cycle + 1> runs_;  // By the length of the cycle.
  int64_t since_new_state_ = 0;
  int64_t calm_ = 0;
};

class SameErrorCounter : public LoopCounter {
 public:
  std::optional<LoopDiagnosis> count(const Turn& turn, int64_t limit) override;
  void reset() override { errors_.clear(); }

 private:
  struct Seen {
    int64_t times = 0;
    int64_t last_turn = 0;
    Strings lines;  // The first few that differ.
  };

  std::map<TextHash, Seen> errors_;
  int64_t turns_ = 0;
  int64_t calm_ = 0;
};

class RevertCounter : public LoopCounter {
 public:
  std::optional<LoopDiagnosis> count(const Turn& turn, int64_t limit) override;
  void reset() override;

 private:
  RecentHashes moves_{512};       // From one state to another.
  std::deque<TextHash> returns_;  // The states last returned to.
  int64_t swings_ = 0;            // Moves made again, since the last new state.
  int64_t new_states_ = 0;        // In a row.
  int64_t calm_ = 0;
  Strings lines_;
};

class IdleCallCounter : public LoopCounter {
 public:
  std::optional<LoopDiagnosis> count(const Turn& turn, int64_t limit) override;
  void reset() override {}  // Only a change to the work does that.

 private:
  int64_t calls_ = 0;
  int64_t weight_since_warning_ = 0;
  Strings lines_;
};

}  // namespace mayfly::llm
