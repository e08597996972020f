// Records and events as JSON text, for the store and for --json. Bytes that are not UTF-8, as in
// some file names, are written as \xNN.

#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "model/checkpoint.h"
#include "model/event.h"
#include "os/error.h"

namespace mayfly {

using Json = nlohmann::ordered_json;

// On one line, with any text in it made valid.
std::string json_text(Json document);

std::string record_json(const TaskRecord& record);
Result<TaskRecord> parse_record(std::string_view json);

Json request_document(const ApprovalRequest& request);

std::string checkpoint_json(const Checkpoint& checkpoint);
Result<Checkpoint> parse_checkpoint(std::string_view json);

std::string event_data_json(const Event& event);
std::string journal_entry_json(const JournalEntry& entry);
std::string error_json(const Error& error);

}  // namespace mayfly
