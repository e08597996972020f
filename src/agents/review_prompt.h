// What a reviewer is told.

#pragma once

#include <string>
#include <string_view>

#include "model/record/task_record.h"
#include "model/spec/spec.h"

namespace mayfly::agents {

// Where a reviewer starts. It is outside the repository, so that the agent loads no settings, hooks
// or instructions from there.
inline constexpr const char* review_folder = "/mayfly/review";
inline constexpr const char* diff_file_name = "work.diff";

// With the rest of the prompt this fits into one argument of a program.
inline constexpr size_t max_prompt_diff_size = 48 * size_t{1024};

// The task wrote `diff`, and parts of `evidence`.
struct ReviewSubject {
  std::string repository;
  std::string base;  // As the workbench knows it.
  std::string evidence;
  std::string diff;  // Its beginning.
  uint64_t diff_size = 0;
  Strings restored;  // Changed paths that are as on the base, for is_agent_file().
};

// Whether a coding agent may take instructions, settings or programs from this file unasked.
bool is_agent_file(std::string_view path);

// For the agent's file of standing instructions, and the beginning of the prompt.
std::string reviewer_rules();

std::string review_prompt(const Spec& spec, const ReviewerSpec& reviewer, const TaskRecord& task,
                          const ReviewSubject& subject, std::string_view answer_code);

}  // namespace mayfly::agents
