// How a reviewer answers: with a line that begins with a code, which is made after the work is
// captured. So no text of the work's counts as an answer, however the reviewer comes to quote it.

#pragma once

#include <string>
#include <string_view>

#include "model/record/task_record.h"

namespace mayfly::agents {

inline constexpr size_t max_reasons_size = 4096;

// For the prompt. It has no line that would count as an answer.
std::string answer_instructions(std::string_view code);

class AnswerReader {
 public:
  explicit AnswerReader(std::string code) : code_(std::move(code)) {}

  // Whole lines of a Transcript.
  void feed(std::string_view lines);

  // `passed`, `failed`, or `error` without a clear answer. Any objection outranks an approval.
  Status status() const { return status_; }

  // What followed the answer, or else what the reviewer said just before it.
  std::string reasons() const;

 private:
  void read_line(std::string_view line);

  std::string code_;
  Status status_ = Status::error;
  std::string before_;
  std::string after_;
  std::string latest_;  // What it has said since it last used a tool.
};

}  // namespace mayfly::agents
