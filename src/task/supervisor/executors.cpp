#include "task/supervisor/executors.h"

#include "task/kubernetes/kubernetes_executor.h"
#include "task/phases/local_executor.h"

namespace mayfly::task {

std::unique_ptr<Executor> make_executor(ExecutorKind kind) {
  switch (kind) {
    case ExecutorKind::kubernetes: return std::make_unique<KubernetesExecutor>();
    case ExecutorKind::local: break;
  }
  return std::make_unique<LocalExecutor>();
}

std::unique_ptr<Executor> executor_for(const TaskRecord& record) {
  return make_executor(record.cluster ? ExecutorKind::kubernetes : ExecutorKind::local);
}

}  // namespace mayfly::task
