// One model call, as the loop detector knows it. The steps that arrive together were asked for
// together, before the agent saw the result of any, so they count as one move.

#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "llm/step_kind.h"
#include "os/clock.h"

namespace mayfly::llm {

// All that is seen at one model call. Everything but `state` is since the call before.
struct Observation {
  std::span<const ToolStep> steps;
  std::optional<std::string> state;  // Names the work as it is now. Nothing if that is unknown.
  bool other_activity = false;       // Ignored files changed.
  Duration elapsed{};
  Duration cpu{};
};

using TextHash = uint64_t;  // Stands for a text.
TextHash hash_text(std::string_view text);

// The marks that were seen last.
class RecentHashes {
 public:
  explicit RecentHashes(size_t capacity) : capacity_(capacity) {}

  // Whether it is new.
  bool add(TextHash mark);

 private:
  size_t capacity_;
  std::deque<TextHash> marks_;
};

struct FailedStep {
  TextHash mark = 0;
  std::string line;  // For the evidence.
};

struct Turn {
  bool has_steps = false;
  TextHash mark = 0;  // Of the calls and their results.
  std::string line;   // For the evidence.
  std::vector<FailedStep> failures;
  StepKind kind;  // Passive if every step is; each of the others if any step is.

  bool asked_before = false;  // Each call was made lately, whatever its result.
  bool fresh = false;         // These calls have not given these results lately.
  bool learned = false;       // A result says something of substance that is new.
  bool edited = false;        // A new edit succeeded, wherever its file is.

  TextHash state_before = 0;
  TextHash state = 0;
  bool new_state = false;

  bool changed() const { return state != state_before; }
};

class TurnReader {
 public:
  Turn read(const Observation& seen);

 private:
  void add_step(const ToolStep& step, Turn& turn);

  static constexpr size_t memory = 512;
  RecentHashes calls_{memory};
  RecentHashes turns_{memory};
  RecentHashes gists_{memory};
  RecentHashes states_{memory};
  std::optional<TextHash> state_;
  TextHash unknown_states_ = 0;
};

}  // namespace mayfly::llm
