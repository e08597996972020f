// Tells the user, as a task starts, what becomes of the checkout's uncommitted changes.

#pragma once

#include "cli/output.h"
#include "model/record/task_record.h"
#include "os/process.h"
#include "task/admission/task_plan.h"

namespace mayfly::cli {

// Finding the changes that a task leaves out takes a `git status`, which on a large tree takes
// longer than the start. So a child process asks beside the start, and prints the answer itself.
class CheckoutNotice {
 public:
  // Call this before the store is opened.
  CheckoutNotice(const Output& output, const task::TaskPlan& task_plan);
  CheckoutNotice(const CheckoutNotice&) = delete;
  CheckoutNotice& operator=(const CheckoutNotice&) = delete;
  ~CheckoutNotice();

  // For a task that has just been created. Waits only if the checkout is small.
  void give(const TaskRecord& task);

 private:
  void await_child() const;

  const Output& output_;
  const workspace::Repository& repository_;
  os::Child child_;
  os::Fd permission_;  // The child prints once a byte comes through this.
  bool is_given_ = false;
};

}  // namespace mayfly::cli
