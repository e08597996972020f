// Ownership and errors for OpenSSL's objects.

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "os/error.h"

namespace mayfly::gateway {

struct OpenSslFree {
  void operator()(EVP_PKEY* key) const;
  void operator()(SSL* session) const;
  void operator()(SSL_CTX* context) const;
  void operator()(X509* certificate) const;
};

template <class T>
using Owned = std::unique_ptr<T, OpenSslFree>;

// Call before any other use. OpenSSL then reads no configuration, so it loads no module either.
void start_openssl();

// "cannot <operation>: <OpenSSL's reason>". Empties the thread's queue of errors.
Failure fail_openssl(std::string_view operation);

// Null if the bytes are no certificate.
Owned<X509> certificate_from(std::string_view der);

}  // namespace mayfly::gateway
