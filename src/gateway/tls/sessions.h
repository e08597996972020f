// TLS sessions for both sides of the gateway. OpenSSL starts only when the first is needed.

#pragma once

#include <map>
#include <string>

#include "gateway/tls/certificate_authority.h"
#include "gateway/tls/trust_store.h"

struct ssl_method_st;

namespace mayfly::gateway {

// With the modes that Socket needs.
Result<Owned<SSL_CTX>> make_context(const ssl_method_st* method);

class Tls {
 public:
  // The protocols that a client proposes in its hello.
  enum class Offer { nothing, http1, http1_and_http2 };

  Tls(const TrustStore& trust, const CertificateAuthority& authority)
      : trust_(trust), authority_(authority) {}

  // To answer the task as `host`.
  Result<Owned<SSL>> accept_as(const std::string& host);

  // The handshake fails unless the server proves to be `host`. `ca` is as in a rule.
  Result<Owned<SSL>> connect_to(const std::string& host, const std::string& ca, Offer offer);

 private:
  const TrustStore& trust_;
  const CertificateAuthority& authority_;
  Owned<EVP_PKEY> key_;
  Owned<SSL_CTX> server_;
  std::map<std::string, Owned<X509>> issued_;
  std::map<std::string, Owned<SSL_CTX>> clients_;
};

}  // namespace mayfly::gateway
