// The certificate authority of one task. Only that task's workbenches trust it, and its key exists
// only in the memory of the supervisor and the gateway.

#pragma once

#include <string>

#include "gateway/openssl.h"

namespace mayfly::gateway {

struct Authority {
  std::string certificate;  // Both in DER.
  std::string key;

  static Result<Authority> create();
  void fields(auto& visit) { visit(certificate, key); }
};

Result<Owned<EVP_PKEY>> make_key();

// A server's certificate for `host` and `key`, fit for a strict verifier.
Result<Owned<X509>> issue(const Authority& authority, const std::string& host, EVP_PKEY& key);

}  // namespace mayfly::gateway
