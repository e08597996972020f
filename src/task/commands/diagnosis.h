// One line of `mayfly doctor`.

#pragma once

#include <string>

#include "model/record/task_record.h"

namespace mayfly::task {

struct Diagnosis {
  std::string name;
  Status status = Status::skipped;
  std::string detail;
  std::string hint;
};

}  // namespace mayfly::task
