#include "os/base64.h"

#include <openssl/evp.h>

namespace mayfly {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                    reinterpret_cast<const unsigned char*>(bytes.data()),
                    static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](unsigned char c) { return c <= ' ' || c == '='; });
  const size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes(digits.size(), '\0');
  const int decoded = ::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                        reinterpret_cast<const unsigned char*>(digits.data()),
                                        static_cast<int>(digits.size()));
  if (decoded < 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace mayfly
