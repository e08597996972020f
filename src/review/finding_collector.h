// Collects a gate's candidate findings. A candidate is dropped if the spec excuses it or if the
// base already has the same thing. Nothing that a task writes can drop one.

#pragma once

#include <set>
#include <span>

#include "model/glob.h"
#include "model/spec/spec.h"
#include "review/gate_input.h"

namespace mayfly::review {

inline constexpr std::string_view bidi_rule = "bidi";
inline constexpr std::string_view link_rule = "link";
inline constexpr std::string_view malware_rule = "malware";

// Refuses an excuse that could never apply.
Result<> check_excuses(const GatesSpec& gates);

// Gives each place's line, for places that mostly come in order.
class LineCounter {
 public:
  explicit LineCounter(std::string_view text) : counted_to_(text.data()) {}
  uint64_t line_of(std::string_view part);

 private:
  const char* counted_to_;
  int64_t line_ = 1;
};

class FindingCollector {
 public:
  // Hands on the digest of each thing of the gate's kind in a file of the base.
  using Detector = std::function<void(std::string_view content,
                                      const std::function<void(const std::string&)>& found)>;

  explicit FindingCollector(std::span<const GateExemption> excuses,
                            std::span<const SecretPattern> patterns = {});

  // `digest` names the thing wherever it stands; empty if the base cannot clear it. If the thing
  // `is_guessable`, the finding does not give its fingerprint, against which guesses could be
  // tried.
  void add(Finding finding, std::string digest = {}, bool is_guessable = false);

  // Reads nothing unless there is a candidate, and the changed files' old versions first.
  Result<> clear_by_base(const GateInput& work, const ContentReaders& readers,
                         const Detector& detect);

  GateResult verdict(std::string gate) &&;

 private:
  struct Candidate {
    Finding finding;
    std::string digest;
  };

  std::span<const GateExemption> excuses_;
  std::span<const SecretPattern> patterns_;
  std::vector<Globs> excused_paths_;
  std::vector<Candidate> candidates_;
  std::set<std::string> seen_;
  size_t excused_ = 0;
  bool overflowed_ = false;
};

}  // namespace mayfly::review
