// Runs a task in workbenches on this machine. execute() is the list of its phases.

#pragma once

#include "task/phases/executor.h"

namespace mayfly::task {

class LocalExecutor final : public Executor {
 public:
  Support support() const override { return {}; }
  bool runs_here() const override { return true; }
  Result<> prepare(const Host& host, store::Store& store, const Spec& spec,
                   TaskRecord& record) override;
  Result<Restart> prepare_resume(const TaskContext& context, store::Store& store, StoredWork& work,
                                 const TaskPlan& plan, const ResumeRequest& request) override;
  Result<Verdict> execute(Task& task, const Console& console, Handover handover) override;
};

}  // namespace mayfly::task
