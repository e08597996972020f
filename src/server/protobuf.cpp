#include "server/protobuf.h"

#include <bit>

#include <nlohmann/json.hpp>

#include "os/digest.h"

namespace mayfly::server {
namespace {

// How a field's JSON value is read.
enum class ProtoKind { message, text, hex, number, truth, decimal, fixed_decimal, real };

struct ProtoField {
  uint64_t number;
  ProtoKind kind = ProtoKind::message;
};

// By the name of the field that holds the message, and then the field's own.
const ProtoField& proto_field(std::string_view within, const std::string& name) {
  using enum ProtoKind;
  static const std::map<std::string_view, std::map<std::string_view, ProtoField>> messages{
      {"", {{"resourceSpans", {1}}}},
      {"resourceSpans", {{"resource", {1}}, {"scopeSpans", {2}}}},
      {"resource", {{"attributes", {1}}}},
      {"scopeSpans", {{"scope", {1}}, {"spans", {2}}, {"schemaUrl", {3, text}}}},
      {"scope", {{"name", {1, text}}, {"version", {2, text}}}},
      {"spans",
       {{"traceId", {1, hex}},
        {"spanId", {2, hex}},
        {"parentSpanId", {4, hex}},
        {"name", {5, text}},
        {"kind", {6, number}},
        {"startTimeUnixNano", {7, fixed_decimal}},
        {"endTimeUnixNano", {8, fixed_decimal}},
        {"attributes", {9}},
        {"status", {15}}}},
      {"status", {{"code", {3, number}}}},
      {"attributes", {{"key", {1, text}}, {"value", {2}}}},
      {"value",
       {{"stringValue", {1, text}},
        {"boolValue", {2, truth}},
        {"intValue", {3, decimal}},
        {"doubleValue", {4, real}}}},
  };
  return messages.at(within).at(name);
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string proto_message(std::string_view within, const Json& message);

std::string proto_value(const ProtoField& field, const std::string& name, const Json& value) {
  const auto variable = [&](uint64_t bits) { return varint(field.number << 3) + varint(bits); };
  const auto fixed = [&](uint64_t bits) {
    std::string bytes = varint((field.number << 3) | 1);
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(bits >> shift);
    return bytes;
  };
  const auto sized = [&](const std::string& bytes) {
    return varint((field.number << 3) | 2) + varint(bytes.size()) + bytes;
  };
  const auto parsed = [&] {
    return static_cast<uint64_t>(parse_integer<int64_t>(value.get<std::string>()).value_or(0));
  };
  switch (field.kind) {
    case ProtoKind::message: return sized(proto_message(name, value));
    case ProtoKind::text: return sized(valid_utf8(value.get<std::string>()));
    case ProtoKind::hex: return sized(os::from_hex(value.get<std::string>()).value_or(""));
    case ProtoKind::number: return variable(value.get<uint64_t>());
    case ProtoKind::truth: return variable(value.get<bool>() ? 1 : 0);
    case ProtoKind::decimal: return variable(parsed());
    case ProtoKind::fixed_decimal: return fixed(parsed());
    case ProtoKind::real: return fixed(std::bit_cast<uint64_t>(value.get<double>()));
  }
  return {};
}

std::string proto_message(std::string_view within, const Json& message) {
  std::string bytes;
  for (const auto& [name, value] : message.items()) {
    const ProtoField& field = proto_field(within, name);
    if (value.is_array()) {
      for (const Json& item : value) bytes += proto_value(field, name, item);
    } else {
      bytes += proto_value(field, name, value);
    }
  }
  return bytes;
}

}  // namespace

std::string otlp_protobuf(const Json& request) {
  return proto_message("", request);
}

}  // namespace mayfly::server
