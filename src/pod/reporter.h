// Tells one client what it does not know yet of the task.

#pragma once

#include "pod/site.h"
#include "store/store.h"

namespace mayfly::pod {

class Reporter {
 public:
  Reporter(const Site& site, const cluster::Follow& known) : site_(site), known_(known) {}

  // The stage is `over` only once all is told.
  Result<cluster::News> next();

  // Null until the task has started here.
  store::Store* store() { return store_ ? &*store_ : nullptr; }

 private:
  Result<> begin();
  Result<> read_store(cluster::News& news);
  Result<> read_log(cluster::News& news);

  const Site& site_;
  cluster::Follow known_;
  std::optional<store::Store> store_;
  os::Fd log_;
  std::string record_;
};

inline bool says_something(const cluster::News& news) {
  return !news.record.empty() || !news.entries.empty() || !news.log.empty();
}

}  // namespace mayfly::pod
