#include "pod/reporter.h"

#include <unistd.h>

#include "model/json.h"
#include "os/path.h"
#include "store/layout.h"

namespace mayfly::pod {
namespace {

using Stage = cluster::News::Stage;

constexpr int64_t entries_at_a_time = 500;
constexpr size_t log_at_a_time = 256 * kibibyte;

}  // namespace

Result<cluster::News> Reporter::next() {
  cluster::News news;
  const bool is_over = site_.is_over();  // First, so that nothing is added after the last look.
  if (site_.has(Mark::started)) {
    if (!store_) TRY(begin());
    TRY(store_->database().snapshot([&] { return read_store(news); }));
    TRY(read_log(news));
    news.stage = Stage::working;
  } else if (site_.has(Mark::ready) && !site_.has_errand()) {
    const bool has_memory = site_.parcel.contains(cluster::parcel::memory);
    news.stage = has_memory ? Stage::wants_errand : Stage::wants_all;
  }
  if (is_over && site_.has(Mark::ready) && !says_something(news)) news.stage = Stage::over;
  return news;
}

// Another pod's journal may have gone further than the copy that this one began with.
Result<> Reporter::begin() {
  store_ = TRY(store::Store::open(site_.host.store));
  if (known_.is_same_pod) return {};
  known_.log = 0;
  const int64_t start = TRY(store_->database().integer(
      "SELECT max(seq) FROM events WHERE type IN ('task.created', 'task.resumed')"));
  known_.events = std::min(known_.events, start - 1);
  return {};
}

Result<> Reporter::read_store(cluster::News& news) {
  const std::string& id = site_.posting.task;
  news.entries = TRY(store_->journal(id, known_.events, entries_at_a_time));
  for (const JournalEntry& entry : news.entries) {
    known_.events = entry.sequence;
    if (entry.type != "checkpoint.taken") continue;
    const auto checkpoint = TRY(store_->checkpoint(id, event_of(entry).number("number")));
    if (checkpoint) news.checkpoints.push_back(checkpoint_json(*checkpoint));
  }
  // The record is never ahead of the journal, which an audit holds it to.
  if (std::ssize(news.entries) == entries_at_a_time) return {};
  TaskRecord record = TRY(store_->find(id));
  record.changes.clear();
  const std::string json = record_json(record);
  if (std::exchange(record_, json) != json) news.record = json;
  return {};
}

Result<> Reporter::read_log(cluster::News& news) {
  if (!log_) {
    log_ = store_->tasks()
               .open_file(os::join(site_.posting.task, store::layout::log))
               .value_or(os::Fd());
  }
  if (!log_) return {};
  news.log.resize(log_at_a_time);
  const ssize_t count = TRY(
      checked(::pread(log_.get(), news.log.data(), news.log.size(), static_cast<off_t>(known_.log)),
              "read the task's log"));
  news.log.resize(static_cast<size_t>(count));
  known_.log += news.log.size();
  return {};
}

}  // namespace mayfly::pod
