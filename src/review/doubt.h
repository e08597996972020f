// Whether a check that passed has shown what it seems to. If not, a person has to judge it.

#pragma once

#include "model/spec/spec.h"
#include "review/check_run.h"
#include "review/work_diff.h"

namespace mayfly::review {

struct PassedCheck {
  const CheckSpec& spec;
  const std::string& objective;
  const WorkDiff& diff;
  const CheckResult& result;  // With its tests, and the outcome with the base's inputs.
  const CheckRun& run;
  const CheckRun* base;  // Null without a baseline.
};

std::optional<Reason> doubt_about(const PassedCheck& check);

// "the check `make test`"
std::string check_phrase(const CheckResult& check);

}  // namespace mayfly::review
