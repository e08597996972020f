// What a checkpoint holds besides files: all that is needed to go on from it, or to judge whether
// to.

#pragma once

#include "model/record/task_record.h"

namespace mayfly {

enum class CheckpointCause {
  periodic,
  agent,
  person,
  budget,    // One was nearly spent.
  approval,  // An approved action was about to happen.
  stop,
  restore,  // A person went back to an earlier one, or forked the task.
};
constexpr auto names_of(CheckpointCause) {
  return name_list("periodic", "agent", "person", "budget", "approval", "stop", "restore");
}

struct Checkpoint {
  static constexpr int64_t latest_format = 1;

  int64_t format = latest_format;
  int64_t number = 0;
  int64_t time = 0;  // Unix milliseconds.
  CheckpointCause cause = CheckpointCause::periodic;
  std::string detail;

  std::string objective;
  std::map<std::string, Strings> constraints;  // By the spec's keys.
  Claims claims;
  std::optional<AgentRecord> agent;
  std::string model;
  std::vector<CheckResult> checks;
  Strings errors;
  Usage usage;
  std::map<std::string, double>
      remaining;  // For each budget that adds up, in the units of `usage`.
  Versions versions;
};

}  // namespace mayfly
