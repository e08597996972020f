// Holds an artifact to artifacts.types: by its name, and by its content where the type is known.

#pragma once

#include <string>
#include <string_view>

#include "os/text.h"

namespace mayfly::review {

// Empty if it is in order, as all are when no type is declared.
std::string type_violation(const Strings& types, std::string_view path, std::string_view content);

}  // namespace mayfly::review
