// One call of a tool by a client outside the workbench, as its worker has it.

#pragma once

#include "mcp/custody.h"

namespace mayfly::mcp {

struct Visit {
  const Custody& custody;
  const Json& arguments;  // Checked against the tool's schema, and with its defaults filled in.
  const Remarker& remark;
  std::string id;  // Of the workbench; unchecked.

  // Says why, if the error is that the workbench has ended.
  template <class T>
  Result<T> explained(Result<T> result) const {
    if (result) return result;
    return Failure(task::explain_silence(custody.host(), id, std::move(result.error())));
  }
};

// Each returns the tool's structured result.

// In lifetime_tools.cpp.
Result<Json> create_workbench(const Visit& visit);
Result<Json> show_status(const Visit& visit);
Result<Json> save_checkpoint(const Visit& visit);
Result<Json> finish_workbench(const Visit& visit);
Result<Json> stop_workbench(const Visit& visit);

// The JSON of the desk's answer to `words`.
Result<Json> ask_desk(const Visit& visit, const Strings& words);

// In working_tools.cpp.
Result<Json> run_command(const Visit& visit);
Result<Json> read_file(const Visit& visit);
Result<Json> write_file(const Visit& visit);
Result<Json> edit_file(const Visit& visit);
Result<Json> show_diff(const Visit& visit);

}  // namespace mayfly::mcp
