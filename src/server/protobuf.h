// OTLP's binary form, for the few messages that are sent. The protobuf library would be most of the
// executable.

#pragma once

#include "model/record/json.h"

namespace mayfly::server {

// `request` is an ExportTraceServiceRequest in OTLP's JSON form.
std::string otlp_protobuf(const Json& request);

}  // namespace mayfly::server
