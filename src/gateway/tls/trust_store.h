// Which certificate authorities are believed: by the gateway, and by programs in a workbench.
// Certificates are kept in DER and copied without being parsed. Nothing but certificates is ever
// taken from a file, so a key that lies beside them stays outside.

#pragma once

#include <array>
#include <map>
#include <string>

#include "model/network/rules.h"
#include "os/environment.h"

namespace mayfly::gateway {

// Where distributions keep their bundle.
constexpr auto system_bundles = std::to_array<std::string_view>(
    {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
     "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
     "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"});

struct TrustStore {
  Strings system;
  Strings user;  // From SSL_CERT_FILE and its like: a company's own authority.
  std::map<std::string, Strings> files;  // By a rule's `ca`.

  static Result<TrustStore> of_host(const os::Environment& environment);
  Result<> add_files(const AllowRules& rules, const Secrets& secrets);
  Result<> add_file(const std::string& path);

  void fields(auto& visit) { visit(system, user, files); }
};

Strings certificates_in(std::string_view pem);
std::string pem_bundle(const Strings& certificates);

// In the JKS format, which every JVM reads, with the customary password.
std::string java_trust_store(const Strings& certificates);

// A policy file that makes Chromium, which reads no bundle, trust these.
std::string chromium_policy(const Strings& certificates);

}  // namespace mayfly::gateway
