#include "gateway/protocol_sniffer.h"

#include <algorithm>

#include "gateway/io/byte_reader.h"
#include "os/text.h"

namespace mayfly::gateway {
namespace {

using enum SniffedProtocol::Kind;

constexpr uint8_t first_record_type = 20;
constexpr uint8_t handshake_record = 22;
constexpr uint8_t last_record_type = 23;
constexpr uint8_t tls_major_version = 3;
constexpr uint8_t client_hello = 1;
constexpr uint16_t server_name_extension = 0;
constexpr size_t version_and_random_size = 34;
constexpr size_t max_method_size = 24;

SniffedProtocol read_hello(std::string_view body) {
  ByteReader hello(body);
  hello.bytes(version_and_random_size);
  hello.counted(1);  // The session.
  hello.counted(2);  // Ciphers.
  hello.counted(1);  // Compression methods.
  ByteReader extensions(hello.more() ? hello.counted(2) : std::string_view());
  SniffedProtocol sniffed{tls};
  while (extensions.more()) {
    const uint64_t type = extensions.number(2);
    ByteReader extension(extensions.counted(2));
    if (type != server_name_extension) continue;
    // With two names, the server might choose the one that was not checked.
    if (sniffed.server_name) return {malformed};
    ByteReader names(extension.counted(2));
    if (names.number(1) != 0) return {malformed};
    sniffed.server_name = names.counted(2);
    if (!names.ok() || names.more() || extension.more()) return {malformed};
  }
  return hello.ok() && !hello.more() && extensions.ok() ? sniffed : SniffedProtocol{malformed};
}

// A hello may be spread over any number of records.
SniffedProtocol read_tls(std::string_view bytes) {
  std::string message;
  for (ByteReader records(bytes);;) {
    const uint64_t type = records.number(1);
    const uint64_t major = records.number(1);
    records.number(1);
    const std::string_view fragment = records.counted(2);
    if (!records.ok()) return {undecided};
    if (type != handshake_record || major != tls_major_version || fragment.empty()) {
      return {malformed};
    }
    message += fragment;
    ByteReader handshake(message);
    if (handshake.number(1) != client_hello) return {malformed};
    const std::string_view body = handshake.counted(3);
    if (handshake.ok()) return read_hello(body);
  }
}

// Only a whole request line tells HTTP from a line protocol such as Redis's "GET key". Anything
// that cannot begin one is decided at once, since its sender may be waiting for a reply.
SniffedProtocol read_text(std::string_view bytes) {
  const size_t method_size =
      std::min(bytes.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), bytes.size());
  if (method_size == 0 || method_size > max_method_size) return {other};
  if (method_size == bytes.size()) return {undecided};
  if (bytes[method_size] != ' ') return {other};
  const size_t end = bytes.find('\n');
  if (end == std::string_view::npos) return {undecided};
  const std::string_view line = bytes.substr(0, end);
  if (line == "PRI * HTTP/2.0\r") return {http2};
  return {line.find(" HTTP/") == std::string_view::npos ? other : http1};
}

}  // namespace

SniffedProtocol sniff_protocol(std::string_view bytes) {
  bytes = bytes.substr(0, max_sniffed_size);
  if (bytes.empty()) return {undecided};
  // Some servers skip a record of another type that comes before the hello.
  const bool is_tls = bytes[0] >= first_record_type && bytes[0] <= last_record_type &&
                      (bytes.size() == 1 || bytes[1] == tls_major_version);
  SniffedProtocol sniffed = is_tls ? read_tls(bytes) : read_text(bytes);
  if (sniffed.kind == undecided && bytes.size() == max_sniffed_size) sniffed.kind = malformed;
  return sniffed;
}

SniffedProtocol sniff_decrypted_protocol(std::string_view bytes) {
  bytes = bytes.substr(0, max_sniffed_size);
  const auto waiting = bytes.size() == max_sniffed_size ? malformed : undecided;
  // Servers skip empty lines, and some take any blank for a space.
  constexpr std::string_view blanks = " \t\v\f\r\n";
  const std::string_view rest =
      bytes.substr(std::min(bytes.find_first_not_of(blanks), bytes.size()));
  const auto method_end = std::ranges::find_if(rest, [](char c) { return c <= ' ' || c > '~'; });
  if (method_end == rest.end()) return {waiting};
  if (blanks.find(*method_end) == std::string_view::npos) return {other};
  const size_t end = rest.find('\n');
  if (end == std::string_view::npos) return {waiting};
  const std::string line = to_lower(rest.substr(0, end));
  if (line == "pri * http/2.0\r") return {http2};
  // A request in HTTP/0.9 has no version, and can still name a site in its URL.
  const bool is_request =
      line.find("http/") != std::string::npos || line.find("://") != std::string::npos;
  return {is_request ? http1 : other};
}

}  // namespace mayfly::gateway
