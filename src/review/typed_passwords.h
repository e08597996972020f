// Finds passwords by what people write around them in a command or a sentence: PGPASSWORD=x,
// --password x, mysql -px, "the password is x". That is guesswork, so it masks and fails no gate.

#pragma once

#include <string_view>
#include <vector>

namespace mayfly::review {

// Views into `text`, in which a NUL may stand between two arguments. They may overlap.
std::vector<std::string_view> find_typed_passwords(std::string_view text);

}  // namespace mayfly::review
