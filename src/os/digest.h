// Hashes and random bytes.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly::os {

enum class HashKind { sha1, sha256 };

class Hasher {
 public:
  explicit Hasher(HashKind kind);
  ~Hasher();

  void update(std::string_view bytes);

  // In hexadecimal. The hasher is spent afterwards.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string sha256(std::string_view bytes);

std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view hex);

// From the kernel's generator; fit for keys.
std::string random_bytes(size_t count);

}  // namespace mayfly::os
