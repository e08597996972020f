#include "os/error_code.h"

#include <algorithm>
#include <array>

namespace mayfly {
namespace {

#define MAYFLY_NAME(enumerator, name) name,
constexpr auto error_names = std::to_array<std::string_view>({"", MAYFLY_ERROR_CODES(MAYFLY_NAME)});
#undef MAYFLY_NAME

}  // namespace

std::string_view to_name(ErrorCode code) {
  return error_names.at(static_cast<size_t>(code));
}

ErrorCode error_code_named(std::string_view name) {
  const auto index = std::ranges::find(error_names, name) - error_names.begin();
  return index == std::ssize(error_names) ? ErrorCode::unknown : static_cast<ErrorCode>(index);
}

bool is_store_error(ErrorCode code) {
  return to_name(code).starts_with("store.");
}

bool is_sandbox_error(ErrorCode code) {
  return to_name(code).starts_with("sandbox.");
}

bool is_spec_error(ErrorCode code) {
  return to_name(code).starts_with("spec.");
}

bool is_not_found(ErrorCode code) {
  return to_name(code).ends_with(".not_found");
}

}  // namespace mayfly
