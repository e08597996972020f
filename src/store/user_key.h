// The user's Ed25519 key: key.pem in the store, which no workbench sees. It signs attestations, and
// a key derived from it seals journals.
//
// Every task needs it, so nothing here starts OpenSSL's providers.

#pragma once

#include <optional>
#include <string>

#include "os/dir.h"

namespace mayfly::store {

class UserKey {
 public:
  static constexpr const char* file = "key.pem";

  static Result<std::optional<UserKey>> find(const os::Dir& home);

  // Makes it if there is none. Of several that do so at once, all get the same.
  static Result<UserKey> obtain(const os::Dir& home);

  // The 32 bytes of the private key.
  const std::string& seed() const { return seed_; }

  // In hexadecimal.
  std::string authenticate(std::string_view text) const;

 private:
  explicit UserKey(std::string seed);

  std::string seed_;
  std::string sealing_key_;
};

// HMAC-SHA-256 in hexadecimal, with a key of up to 64 bytes.
std::string hmac_sha256(std::string_view key, std::string_view text);

}  // namespace mayfly::store
