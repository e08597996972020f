// Why a task failed its audit.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace mayfly::store {

struct AuditFault {
  std::string code;
  std::optional<int64_t> position;  // Of the first entry that cannot be relied on.
  std::string message;
};

}  // namespace mayfly::store
