// Ed25519 signatures. A private key is its seed, and a public key its 32 bytes.

#pragma once

#include <optional>
#include <string>

#include "os/error.h"

namespace mayfly::review::ed25519 {

Result<std::string> public_key(std::string_view seed);
Result<std::string> sign(std::string_view seed, std::string_view message);
bool verifies(std::string_view key, std::string_view message, std::string_view signature);

// A public key in PEM, as `openssl pkey -pubout` writes it.
std::string to_pem(std::string_view key);
std::optional<std::string> from_pem(std::string_view text);

// The SHA-256 of its DER form, in hexadecimal.
std::string key_id(std::string_view key);

}  // namespace mayfly::review::ed25519
