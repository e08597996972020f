// Finds Unicode's bidirectional controls where they make a line read otherwise than it runs.
// Right-to-left letters and the marks that go with them are never a finding, and neither are the
// embeddings that translations put around their text.

#pragma once

#include <functional>
#include <string_view>

namespace mayfly::review {

// By the file's name: documents and translations, where quotes end nothing.
bool is_prose(std::string_view path);

bool has_bidi_control(std::string_view text);

// Visits each such line, in order.
void find_hidden_bidi(std::string_view text, bool prose,
                      const std::function<void(std::string_view line)>& visit);

}  // namespace mayfly::review
