// Reading JSON that a task or a server wrote: within limits, and with no way to throw.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

namespace mayfly::gateway {

using Document = nlohmann::json;

// Parsers differ over which of two equal keys counts.
enum class RepeatedKeys { refused_outermost, refused_anywhere };

// Null unless the text is JSON with at most 512 levels and a million values, and without a repeated
// key where that is refused.
Document parse_document(std::string_view text,
                        RepeatedKeys repeated = RepeatedKeys::refused_outermost);

// Each gives nothing (null, no items, "" or 0) for what is absent or of another type.
const Document& member_of(const Document& object, std::string_view key);
const Document::array_t& items_in(const Document& array);
std::string_view text_in(const Document& object, std::string_view key);
uint64_t count_in(const Document& object, std::string_view key);  // At most 10^12.

// By its name in camelCase or else in snake_case, both of which Gemini takes.
const Document& gemini_member(const Document& object, std::string_view camel_case);

std::string json_quoted(std::string_view text);

// These two find places in text that parse_document has accepted, so that it can be changed there
// and stay as it is elsewhere. A key that is written with escapes is not found.
std::vector<std::string_view> written_items(std::string_view container);
std::string_view written_member(std::string_view object, std::string_view key);

}  // namespace mayfly::gateway
