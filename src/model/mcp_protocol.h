// What Mayfly's servers and its client share of the Model Context Protocol over standard streams:
// JSON-RPC messages, one a line.

#pragma once

#include <array>
#include <string_view>

#include "model/json_value.h"

namespace mayfly::mcp_protocol {

inline constexpr size_t max_message_size = 8 * 1024 * 1024;

// Each request names this one in its _meta, and there is no handshake.
inline constexpr const char* stateless_version = "2026-07-28";
inline constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";

// These begin with `initialize`. The latest is first.
inline constexpr auto handshake_versions =
    std::to_array<std::string_view>({"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});

inline constexpr int parse_error = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int method_not_found = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int internal_error = -32603;
inline constexpr int unsupported_version = -32022;

// A discarded value if the text is not JSON, or is nested more than 64 deep.
Json parse(std::string_view text);

// Null, or empty, unless `object` is an object and has such a member.
const Json& member(const Json& object, const std::string& name);
std::string text_of(const Json& object, const std::string& name);

Json error_reply(const Json& id, int code, std::string_view message);

// Mayfly's name and version.
Json implementation();

}  // namespace mayfly::mcp_protocol
