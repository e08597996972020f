// Brings the database up to date with the tasks' folders, after it was lost or replaced by an older
// one. A task comes back whole from its replica (store/replica.h). Without a replica that passes
// its audit, it comes back as `stopped`, with its files and without a verdict.

#pragma once

#include <string>
#include <vector>

#include "store/store.h"
#include "task/admission/host.h"

namespace mayfly::task {

inline constexpr const char* recovered_code = "recovered";
inline constexpr const char* recovered_without_spec_code = "recovered.no_spec";

struct Reconciled {
  Strings recovered;
  std::vector<Error> troubles;  // Each of one task, which was left as it is.
};

// Looks at every folder, and gives a replica to each task that lacks one.
Result<Reconciled> reconcile(store::Store& store);

// The same, but only on a sign that the database is behind, so it costs a sound store next to
// nothing. What goes wrong is left for `gc` and `doctor` to report.
void reconcile_if_behind(const Host& host, store::Store& store);

// Restores a damaged task from its replica. Failing that, one whose record cannot be read gets a
// new record, from its files. Returns whether anything was done.
Result<bool> repair_task(store::Store& store, const std::string& id);

// Whether a task's folder has nothing that could be work, as when it died while it was created.
Result<bool> holds_nothing(const os::Dir& folder);

}  // namespace mayfly::task
