// What a server's clients have asked it to run. Each repository has one queue.

#pragma once

#include "store/store.h"

namespace mayfly::store {

inline constexpr int64_t max_queued = 1000;

enum class SubmissionState { queued, started, failed, cancelled };
constexpr auto names_of(SubmissionState) {
  return name_list("queued", "started", "failed", "cancelled");
}

struct Submission {
  std::string id;
  std::string key;     // The client's idempotency key; may be empty.
  std::string digest;  // Of what was asked.
  SubmissionState state = SubmissionState::queued;
  std::string title;
  std::string task_class;
  int64_t submitted = 0;  // Unix milliseconds.
  std::string outcome;    // The task's id once started; an error's JSON once failed.
};

class Submissions {
 public:
  Submissions(Store& store, std::string repository)
      : database_(store.database()), repository_(std::move(repository)) {}

  Result<Submission> find(const std::string& id);
  Result<std::optional<Submission>> with_key(const std::string& key);

  // First to start first.
  Result<std::vector<Submission>> queued();

  // Those that could not start, since a time in Unix milliseconds.
  Result<std::vector<Submission>> failed_since(int64_t time);

  // Only while it is queued.
  Result<std::string> request_of(const std::string& id);

  // Returns the one that has its key already, if there is one. Forgets those that have been out of
  // the queue for a week.
  Result<Submission> add(const Submission& submission, const std::string& request);

  // Does nothing unless it is queued.
  Result<> take_out(const std::string& id, SubmissionState state, const std::string& outcome);

  // The next task that this connection creates is the submission's, in the same transaction, and
  // is not created unless that is still queued. So it starts once, whoever else tries.
  Result<> bind_next_task(const std::string& id);

  // Before that task runs anything: makes its start outlast a power cut.
  Result<> confirm_start(const std::string& id);

 private:
  Result<std::vector<Submission>> select(std::string_view condition, std::string_view value);

  Database& database_;
  std::string repository_;
};

}  // namespace mayfly::store
