// Records and events as JSON text, for the store and for --json. Bytes that are not UTF-8, as in
// some file names, are written as \xNN.

#pragma once

#include <string>
#include <string_view>

#include "model/json_value.h"
#include "model/record/checkpoint.h"
#include "model/record/event.h"
#include "os/error.h"

namespace mayfly {

std::string record_json(const TaskRecord& record);
Result<TaskRecord> parse_record(std::string_view json);

Json request_document(const ApprovalRequest& request);

std::string checkpoint_json(const Checkpoint& checkpoint);
Result<Checkpoint> parse_checkpoint(std::string_view json);

std::string journal_entry_json(const JournalEntry& entry);
std::string error_json(const Error& error);

}  // namespace mayfly
