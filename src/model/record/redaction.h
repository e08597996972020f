// Which texts of an event, a record, a checkpoint and a spec may quote a secret. What a secret
// looks like is for review/redactor.h to say.

#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "model/record/checkpoint.h"
#include "model/record/event.h"
#include "os/text.h"

namespace mayfly {

// Gives the text with asterisks over its secrets, at the same size. In a command, a NUL stands
// between two arguments.
using Redact = std::function<std::string(std::string_view)>;

// Each leaves alone what programs go by: states, commits, branches and the like.
Event redacted(Event event, const Redact& redact);
TaskRecord redacted(TaskRecord record, const Redact& redact);
Checkpoint redacted(Checkpoint checkpoint, const Redact& redact);

// For a spec, or another document with commands and `env` tables in it.
std::string redacted_json(const std::string& json, const Redact& redact);

// What stands in `real` where `shown`, the same document, has asterisks.
Strings redacted_values(const std::string& real, const std::string& shown);

// Whether the two could be one text, redacted at different times.
bool equal_but_for_redaction(std::string_view one, std::string_view other);

}  // namespace mayfly
