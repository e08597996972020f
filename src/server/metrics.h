// Metrics in Prometheus's text format. The gauges are read from the store; the counters follow the
// journals from the server's start, and so count every task, whoever started it.

#pragma once

#include <map>

#include "store/store.h"
#include "store/task_queries.h"

namespace mayfly::server {

class Metrics {
 public:
  Result<> begin(store::Store& store);

  // Counts what has been journaled since the last call, or a bounded part of that.
  Result<> catch_up(store::Store& store);

  void count_reply(std::string_view operation, unsigned status);
  Result<std::string> text(store::Store& store, int64_t max_live, size_t queued);

  // By the metric's name, and then by all that follows that name in a sample.
  using Samples = std::map<std::string_view, std::map<std::string, double>>;

 private:
  // Reads on up to the entry `last`. False if it has to go on in a later call.
  Result<bool> follow(store::Store& store, const std::string& id, int64_t first_after,
                      int64_t last);
  void count_event(const Event& event);
  void count_run(const store::EndedRun& run);

  Samples counters_;
  int64_t last_run_ = 0;
  std::map<std::string, int64_t> counted_;  // By task: the last entry.
  int64_t entries_left_ = 0;
};

}  // namespace mayfly::server
