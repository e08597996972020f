#include "pod/reporter.h"

#include <unistd.h>

#include "model/record/json.h"
#include "os/path.h"
#include "store/layout.h"

namespace mayfly::pod {
namespace {

using Stage = cluster::StatusUpdate::Stage;

constexpr int64_t entries_at_a_time = 500;
constexpr size_t log_at_a_time = 256 * kibibyte;

}  // namespace

Result<cluster::StatusUpdate> Reporter::next() {
  cluster::StatusUpdate update;
  const bool is_over = context_.is_over();  // First, so that nothing is added after the last look.
  if (context_.has(Marker::started)) {
    if (!store_) TRY(begin());
    TRY(store_->database().snapshot([&] { return read_store(update); }));
    TRY(read_log(update));
    update.stage = Stage::working;
  } else if (context_.has(Marker::ready) && !context_.has_job_spec()) {
    const bool has_memory = context_.transfer_dir.contains(cluster::transfer::memory);
    update.stage = has_memory ? Stage::wants_job_spec : Stage::wants_all;
  }
  if (is_over && context_.has(Marker::ready) && !has_content(update)) update.stage = Stage::over;
  return update;
}

// Another pod's journal may have gone further than the copy that this one began with.
Result<> Reporter::begin() {
  store_ = TRY(store::Store::open(context_.host.store));
  if (known_.is_same_pod) return {};
  known_.log = 0;
  const int64_t start = TRY(store_->database().integer(
      "SELECT max(seq) FROM events WHERE type IN ('task.created', 'task.resumed')"));
  known_.events = std::min(known_.events, start - 1);
  return {};
}

Result<> Reporter::read_store(cluster::StatusUpdate& update) {
  const std::string& id = context_.pod_config.task;
  update.entries = TRY(store_->journal(id, known_.events, entries_at_a_time));
  for (const JournalEntry& entry : update.entries) {
    known_.events = entry.sequence;
    if (!entry.is(EventType::checkpoint_taken)) continue;
    const auto checkpoint = TRY(store_->checkpoint(id, event_of(entry).number("number")));
    if (checkpoint) update.checkpoints.push_back(checkpoint_json(*checkpoint));
  }
  // The record is never ahead of the journal, which an audit holds it to.
  if (std::ssize(update.entries) == entries_at_a_time) return {};
  TaskRecord record = TRY(store_->find(id));
  record.changes.clear();
  const std::string json = record_json(record);
  if (std::exchange(record_, json) != json) update.record = json;
  return {};
}

Result<> Reporter::read_log(cluster::StatusUpdate& update) {
  if (!log_) {
    log_ = store_->tasks()
               .open_file(os::join(context_.pod_config.task, store::layout::log))
               .value_or(os::Fd());
  }
  if (!log_) return {};
  update.log.resize(log_at_a_time);
  const ssize_t count = TRY(checked(
      ::pread(log_.get(), update.log.data(), update.log.size(), static_cast<off_t>(known_.log)),
      "read the task's log"));
  update.log.resize(static_cast<size_t>(count));
  known_.log += update.log.size();
  return {};
}

}  // namespace mayfly::pod
