// Reads big-endian fields from untrusted bytes. Reading past the end gives zeros and empty strings,
// and is remembered, so a parser checks once.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mayfly::gateway {

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  bool more() const { return ok_ && !rest_.empty(); }
  size_t left() const { return rest_.size(); }

  std::string_view bytes(uint64_t count) {
    ok_ = ok_ && count <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t number(size_t size) {
    uint64_t value = 0;
    for (const char byte : bytes(size)) value = value << 8U | static_cast<uint8_t>(byte);
    return value;
  }

  // Bytes that follow their count.
  std::string_view counted(size_t count_size) { return bytes(number(count_size)); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// The reverse of ByteReader::number.
inline std::string big_endian(uint64_t value, unsigned size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> (8 * size));
  return bytes;
}

}  // namespace mayfly::gateway
