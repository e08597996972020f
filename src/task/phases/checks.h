// Runs the spec's checks on captured work, and compares them with the baseline. review/verdict.h
// judges the results.

#pragma once

#include "task/phases/baseline.h"

namespace mayfly::task {

enum class CheckPurpose {
  verdict,
  preview,  // For `mayfly task check`.
};

inline bool is_left_out_of_preview(const CheckSpec& check) {
  return check.is_held_out() || needs_approval(check);
}

// Fills in `results`, which start out skipped. Gives up if the task is stopped.
Result<> run_checks(Task& task, Baseline& baseline, const workspace::Capture& capture,
                    CheckPurpose purpose, std::vector<CheckResult>& results);

}  // namespace mayfly::task
