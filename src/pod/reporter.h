// Builds status updates with what one client has not yet seen of the task.

#pragma once

#include "pod/context.h"
#include "store/store.h"

namespace mayfly::pod {

class Reporter {
 public:
  Reporter(const PodContext& context, const cluster::Subscribe& known)
      : context_(context), known_(known) {}

  // The stage is `over` only after everything else has been reported.
  Result<cluster::StatusUpdate> next();

  // Null until the task has started here.
  store::Store* store() { return store_ ? &*store_ : nullptr; }

 private:
  Result<> begin();
  Result<> read_store(cluster::StatusUpdate& update);
  Result<> read_log(cluster::StatusUpdate& update);

  const PodContext& context_;
  cluster::Subscribe known_;
  std::optional<store::Store> store_;
  os::Fd log_;
  std::string record_;
};

inline bool has_content(const cluster::StatusUpdate& update) {
  return !update.record.empty() || !update.entries.empty() || !update.log.empty();
}

}  // namespace mayfly::pod
