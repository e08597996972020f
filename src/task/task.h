// A task in the hands of its supervisor: what each step of run.cpp works on.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gateway/vault.h"
#include "model/package_settings.h"
#include "os/signals.h"
#include "sandbox/workbench.h"
#include "store/file_history.h"
#include "store/orders.h"
#include "store/store.h"
#include "task/admission.h"
#include "task/console.h"
#include "task/counter.h"
#include "task/log.h"
#include "workspace/capture.h"

namespace mayfly::task {

// Tells the user of a step that may take a while. An empty text says that it is over.
using Progress = std::function<void(std::string_view)>;

// A stop for this reason leaves the task blocked.
inline constexpr const char* blocked_code = "agent.blocked";

struct SetupResult {
  os::Dir folder;  // Unset without a set-up.
  os::Dir lock;
  PackageSettings settings;
  Strings made_on;  // The layers over the base that it was made on.
};

struct Carried {
  Strings folders;    // By their paths in the user's checkout, which are also those inside.
  std::string layer;  // Holds the carried files; empty if there are none.
};

class Approvals;

struct Task {
  const Host& host;
  store::Store& store;
  const workspace::Repository& repository;
  const Spec& spec;
  Progress progress;

  TaskRecord record;
  os::Dir folder;  // Locked.
  os::Dir scratch;
  Log log;
  std::optional<workspace::Objects> objects;
  workspace::Oid dirty_commit;  // With workspace.dirty, once the changes have passed the gates.
  workspace::Base base;
  Carried carried;
  SetupResult setup;
  workspace::Capture result;

  std::optional<os::Signals> signals;
  std::optional<Reason> stop;  // Why it was stopped; this outranks every other verdict.
  Duration patience{};         // How long a program then has to end by itself.
  Strings untold;              // Warnings that wait for the agent's next model call.

  // Set while a program runs in a workbench that can be frozen without its noticing. Returns once
  // every process is frozen, or running again.
  std::function<Result<>(bool frozen)> set_frozen;

  // Started ahead of need, so that its namespaces are made while other work goes on.
  std::optional<Result<sandbox::Workbench>> spare_workbench;

  // Kept until the end, so that the kernel unmounts them while other work goes on.
  std::vector<sandbox::Workbench> spent_workbenches;
  int scratch_folders = 0;

  gateway::Vault vault;
  Progress announce;  // For a line that stays.

  // The copy back end is in use. While a program runs, `fold_copies` then brings the task's layers
  // up to date.
  bool copies_files = false;
  std::function<Result<>()> fold_copies;

  Equipment equipment;
  int64_t retries = 0;
  std::string next_prompt;          // What the agent is told at its next attempt.
  std::string persons_message;      // Given to `resume`, and part of next_prompt.
  size_t notes_before_capture = 0;  // The record's later notes are about one attempt.

  bool is_resumed = false;
  Duration earlier_time{};                    // Before it was resumed.
  std::optional<store::FileHistory> history;  // Read when first needed.
  std::optional<Counter> operator_line;
  std::vector<os::Job> escalations;

  // Set while a program runs in a workbench. See approvals.h.
  Approvals* approvals = nullptr;

  // As last read, and what has them hold while a program runs. See obedience.h.
  store::Orders orders;
  std::optional<State> state_before_pause;
  std::function<Result<>(const store::Orders&)> enforce;

  // Set while the command runs. Ends every tool call at once, and tells its caller why.
  std::function<Result<>(const Error& why)> end_tool_calls;

  // Set while the command runs with network.unlisted = "ask". It takes `caller` unless it fails.
  std::function<Result<>(const std::string& host, Caller& caller)> ask_for_host;

  // Set while the task's own workbench is up. Until then, the calls of driving.h wait.
  std::function<Result<>(Strings words, Caller caller)> take_driving_call;
  std::vector<std::pair<Strings, Caller>> early_calls;
  std::vector<Caller> awaiting_end;
  bool is_told_to_finish = false;

  // For a task on a cluster. The middle two are a resume's, for its pod.
  bool is_reattached = false;
  bool accepts_drift = false;
  std::optional<int64_t> resumed_at;
  int64_t halts_seen = 0;

  Duration time_so_far() const {
    return earlier_time +
           Duration(os::unix_milliseconds() - std::max(record.started, record.resumed));
  }

  // Journals the events, and stores the record as it is now.
  Result<> save(const std::vector<Event>& events,
                store::Durability durability = store::Durability::process_crash) {
    return store.save(record, events, durability);
  }

  // The first reason stands; the least patience does.
  void request_stop(Reason reason, Duration new_patience = {});

  // A new folder in the scratch folder, by its path from the task's.
  Result<std::string> new_scratch_folder();
};

}  // namespace mayfly::task
