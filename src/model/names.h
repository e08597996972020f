// The names by which users know an enum's values. An enum takes part with a function beside it
// that lists them in order:
//
//   constexpr auto names_of(Colour) { return name_list("red", "green"); }

#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace mayfly {

constexpr auto name_list(const auto&... names) {
  return std::array{std::string_view(names)...};
}

template <class E>
concept NamedEnum = requires(E value) { names_of(value); };

constexpr std::string_view to_name(NamedEnum auto value) {
  return names_of(value).at(static_cast<size_t>(value));
}

template <NamedEnum E>
constexpr std::optional<E> from_name(std::string_view name) {
  const auto names = names_of(E{});
  for (size_t index = 0; index < names.size(); ++index) {
    if (names[index] == name) return static_cast<E>(index);
  }
  return std::nullopt;
}

}  // namespace mayfly
