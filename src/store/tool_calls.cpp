#include "store/tool_calls.h"

namespace mayfly::store {
namespace {

Result<std::optional<CallRow>> select_call(Store& store, const std::string& condition,
                                           Database::Parameters parameters) {
  std::optional<CallRow> found;
  TRY(store.database().run(
      "SELECT family, tool, key, digest, task, state, request, content FROM calls WHERE " +
          condition,
      parameters, [&](const Row& row) -> Result<> {
        const CallState state = from_name<CallState>(row.text(5)).value_or(CallState::unknown);
        found = {row.text(0), row.text(1), row.text(2), row.text(3),
                 row.text(4), state,       row.text(6), row.text(7)};
        return {};
      }));
  return found;
}

Result<> write_call(Store& store, const CallRow& row) {
  return store.database().run("REPLACE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                              {row.family, row.tool, row.key, row.digest, row.task,
                               to_name(row.state), row.request, row.content});
}

}  // namespace

Result<std::optional<CallRow>> find_call(Store& store, const CallRow& like) {
  return select_call(store, "family = ? AND tool = ? AND key = ?",
                     {like.family, like.tool, like.key});
}

Result<std::optional<CallRow>> find_proposal(Store& store, const std::string& family,
                                             const std::string& request) {
  return select_call(store, "family = ? AND request = ?", {family, request});
}

Result<Strings> tasks_with_releases(Store& store) {
  Strings ids;
  TRY(store.database().run("SELECT DISTINCT task FROM calls WHERE state = ?",
                           {to_name(CallState::released)}, [&](const Row& row) -> Result<> {
                             ids.push_back(row.text(0));
                             return {};
                           }));
  return ids;
}

Result<int64_t> count_calls(Store& store, const CallRow& like) {
  return store.database().integer("SELECT count(*) FROM calls WHERE family = ? AND tool = ?",
                                  {like.family, like.tool});
}

Result<CallClaim> claim_call(Store& store, const CallRow& row, const std::optional<CallRow>& seen,
                             int64_t uses) {
  CallClaim claim = CallClaim::overtaken;
  TRY(store.database().transaction(Durability::power_loss, [&]() -> Result<> {
    if (TRY(find_call(store, row)) != seen) return {};
    claim = !seen && TRY(count_calls(store, row)) >= uses ? CallClaim::used_up : CallClaim::granted;
    return claim == CallClaim::granted ? write_call(store, row) : Result<>();
  }));
  return claim;
}

Result<> save_call(Store& store, const CallRow& row) {
  return store.database().transaction(Durability::power_loss,
                                      [&] { return write_call(store, row); });
}

Result<> forget_call(Store& store, const CallRow& row) {
  return store.database().run("DELETE FROM calls WHERE family = ? AND tool = ? AND key = ?",
                              {row.family, row.tool, row.key});
}

}  // namespace mayfly::store
