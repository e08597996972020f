#include "os/environment.h"

#include <unistd.h>

#include "os/text.h"

namespace mayfly::os {

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto [name, value] = cut(*entry, '=');
    environment.emplace(name, value);
  }
  return environment;
}

std::string value_of(const Environment& environment, std::string_view name,
                     std::string_view fallback) {
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) return std::string(fallback);
  return found->second;
}

}  // namespace mayfly::os
