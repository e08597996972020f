#include "model/event_type.h"

#include <algorithm>
#include <array>

namespace mayfly {
namespace {

#define MAYFLY_NAME(enumerator, name) name,
constexpr auto event_names =
    std::to_array<std::string_view>({"unknown", MAYFLY_EVENT_TYPES(MAYFLY_NAME)});
#undef MAYFLY_NAME

}  // namespace

std::string_view to_name(EventType type) {
  return event_names.at(static_cast<size_t>(type));
}

EventType event_type_named(std::string_view name) {
  const auto index = std::ranges::find(event_names, name) - event_names.begin();
  return index == std::ssize(event_names) ? EventType::unknown : static_cast<EventType>(index);
}

std::string_view subject_of(EventType type) {
  const std::string_view name = to_name(type);
  return name.substr(0, name.find('.'));
}

bool is_operator_event(EventType type) {
  return subject_of(type) == "operator";
}

bool is_start_event(EventType type) {
  return to_name(type).ends_with(".started");
}

bool is_end_event(EventType type) {
  return to_name(type).ends_with(".ended");
}

}  // namespace mayfly
