// The certificate authority of one task. Only that task's workbenches trust it, and its key exists
// only in the memory of the supervisor and the gateway.

#pragma once

#include <string>

#include "gateway/io/openssl.h"

namespace mayfly::gateway {

struct CertificateAuthority {
  std::string certificate;  // Both in DER.
  std::string key;

  static Result<CertificateAuthority> create();
  void fields(auto& visit) { visit(certificate, key); }
};

Result<Owned<EVP_PKEY>> make_key();

// A server's certificate for `host` and `key`, fit for a strict verifier.
Result<Owned<X509>> issue(const CertificateAuthority& authority, const std::string& host,
                          EVP_PKEY& key);

}  // namespace mayfly::gateway
