#include "os/digest.h"

#include <sys/random.h>

#include <cstdlib>

// The EVP interface loads OpenSSL's configuration and providers first, which takes longer than a
// whole task's hashing. These older functions are the same code without that.
#include <openssl/sha.h>

#include "os/fd.h"
#include "os/text.h"

namespace mayfly::os {

struct Hasher::State {
  HashKind kind;
  SHA_CTX sha1;
  SHA256_CTX sha256;
};

Hasher::Hasher(HashKind kind) : state_(std::make_unique<State>()) {
  state_->kind = kind;
  SHA1_Init(&state_->sha1);
  SHA256_Init(&state_->sha256);
}

Hasher::~Hasher() = default;

void Hasher::update(std::string_view bytes) {
  if (state_->kind == HashKind::sha1) {
    SHA1_Update(&state_->sha1, bytes.data(), bytes.size());
  } else {
    SHA256_Update(&state_->sha256, bytes.data(), bytes.size());
  }
}

std::string Hasher::finish() {
  const bool is_sha1 = state_->kind == HashKind::sha1;
  std::string digest(is_sha1 ? SHA_DIGEST_LENGTH : SHA256_DIGEST_LENGTH, '\0');
  auto* out = reinterpret_cast<unsigned char*>(digest.data());
  if (is_sha1) {
    SHA1_Final(out, &state_->sha1);
  } else {
    SHA256_Final(out, &state_->sha256);
  }
  return to_hex(digest);
}

std::string sha256(std::string_view bytes) {
  Hasher hasher(HashKind::sha256);
  hasher.update(bytes);
  return hasher.finish();
}

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) / 16U];
    hex += digits[static_cast<unsigned char>(byte) % 16U];
  }
  return hex;
}

std::optional<std::string> from_hex(std::string_view hex) {
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    const auto byte = parse_integer<unsigned char>(hex.substr(at, 2), 16);
    if (!byte) return std::nullopt;
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  for (size_t have = 0; have < count;) {
    const ssize_t got = retry([&] { return ::getrandom(&bytes[have], count - have, 0); });
    if (got < 0) std::abort();  // It cannot fail on a supported kernel, and has no safe substitute.
    have += static_cast<size_t>(got);
  }
  return bytes;
}

}  // namespace mayfly::os
