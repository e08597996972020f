// The ledger of tool calls, shared by a family of tasks. A row is written before its call starts,
// so one that a crash left unfinished says that the call may have happened.

#pragma once

#include "store/store.h"

namespace mayfly::store {

enum class CallState {
  proposed,
  released,  // A proposal that has started.
  started,
  unknown,  // It ended without saying how.
  succeeded,
  failed,
};
constexpr auto names_of(CallState) {
  return name_list("proposed", "released", "started", "unknown", "succeeded", "failed");
}

struct CallRow {
  std::string family;
  std::string tool;
  std::string key;
  std::string digest;
  std::string task;
  CallState state = CallState::started;
  std::string request;
  std::string content;

  bool operator==(const CallRow&) const = default;
};

// The row with the family, tool and key of `like`.
Result<std::optional<CallRow>> find_call(Store& store, const CallRow& like);
Result<std::optional<CallRow>> find_proposal(Store& store, const std::string& family,
                                             const std::string& request);
Result<int64_t> count_calls(Store& store, const CallRow& like);

// Those with a proposal that has started and not ended.
Result<Strings> tasks_with_releases(Store& store);

enum class CallClaim { granted, overtaken, used_up };

// Writes the row if its place still holds what was `seen` there, and a new one keeps within `uses`.
Result<CallClaim> claim_call(Store& store, const CallRow& row, const std::optional<CallRow>& seen,
                             int64_t uses);

Result<> save_call(Store& store, const CallRow& row);
Result<> forget_call(Store& store, const CallRow& row);

}  // namespace mayfly::store
