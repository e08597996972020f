// Operations that take the work of an ended task.

#pragma once

#include <string>

#include "store/store.h"
#include "task/admission/host.h"
#include "workspace/delivery.h"

namespace mayfly::task {

// Writes its patch to `output`. Each returns the task's record.
Result<TaskRecord> write_diff(const Host& host, store::Store& store, const std::string& handle,
                              workspace::PatchStyle style, int output);

// Delivers held work despite its verdict.
Result<TaskRecord> accept(const Host& host, store::Store& store, const std::string& handle,
                          const std::string& reason);

Result<TaskRecord> export_artifacts(const Host& host, store::Store& store,
                                    const std::string& handle, const std::string& destination);

}  // namespace mayfly::task
