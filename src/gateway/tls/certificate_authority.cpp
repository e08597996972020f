#include "gateway/tls/certificate_authority.h"

#include <initializer_list>

#include <openssl/x509v3.h>

#include "model/network/address.h"
#include "os/digest.h"
#include "os/text.h"

namespace mayfly::gateway {
namespace {

constexpr long day = 24 * 60 * 60;

struct Extension {
  int id;
  std::string value;
};

bool extend(X509& certificate, X509& issuer, const Extension& wanted) {
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, &issuer, &certificate, nullptr, nullptr, 0);
  X509_EXTENSION* extension =
      ::X509V3_EXT_conf_nid(nullptr, &context, wanted.id, wanted.value.c_str());
  const bool added = extension != nullptr && ::X509_add_ext(&certificate, extension, -1) == 1;
  ::X509_EXTENSION_free(extension);
  return added;
}

// With no issuer, the certificate signs itself.
Result<Owned<X509>> certify(const std::string& name, EVP_PKEY& key, X509* issuer,
                            EVP_PKEY& issuer_key, std::initializer_list<Extension> extensions) {
  Owned<X509> owned(::X509_new());
  X509* made = owned.get();
  if (made == nullptr) return fail_openssl("make a certificate");
  if (issuer == nullptr) issuer = made;
  const uint64_t serial = *parse_integer<uint64_t>(os::to_hex(os::random_bytes(8)), 16) | 1U;
  bool ok = ::X509_set_version(made, X509_VERSION_3) == 1 &&
            ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(made), serial) == 1 &&
            ::X509_gmtime_adj(::X509_getm_notBefore(made), -day) != nullptr &&
            ::X509_gmtime_adj(::X509_getm_notAfter(made), 365 * day) != nullptr &&
            ::X509_NAME_add_entry_by_NID(
                ::X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
            ::X509_set_issuer_name(made, ::X509_get_subject_name(issuer)) == 1 &&
            ::X509_set_pubkey(made, &key) == 1 &&
            extend(*made, *issuer, {NID_subject_key_identifier, "hash"}) &&
            extend(*made, *issuer, {NID_authority_key_identifier, "keyid:always"});
  for (const Extension& extension : extensions) ok = ok && extend(*made, *issuer, extension);
  if (!ok || ::X509_sign(made, &issuer_key, ::EVP_sha256()) <= 0) {
    return fail_openssl("make a certificate");
  }
  return owned;
}

std::string der_of(const auto& object, auto encode) {
  std::string der(static_cast<size_t>(std::max(encode(&object, nullptr), 0)), '\0');
  auto* into = reinterpret_cast<unsigned char*>(der.data());
  encode(&object, &into);
  return der;
}

}  // namespace

Result<Owned<EVP_PKEY>> make_key() {
  start_openssl();
  Owned<EVP_PKEY> key(::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!key) return fail_openssl("make a key");
  return key;
}

Result<CertificateAuthority> CertificateAuthority::create() {
  const Owned<EVP_PKEY> key = TRY(make_key());
  const Owned<X509> made =
      TRY(certify("Mayfly task " + os::to_hex(os::random_bytes(6)), *key, nullptr, *key,
                  {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                   {NID_key_usage, "critical,keyCertSign,cRLSign"}}));
  return CertificateAuthority{der_of(*made, ::i2d_X509), der_of(*key, ::i2d_PrivateKey)};
}

Result<Owned<X509>> issue(const CertificateAuthority& authority, const std::string& host,
                          EVP_PKEY& key) {
  const Owned<X509> issuer = certificate_from(authority.certificate);
  const auto* bytes = reinterpret_cast<const unsigned char*>(authority.key.data());
  const Owned<EVP_PKEY> issuer_key(
      ::d2i_PrivateKey(EVP_PKEY_EC, nullptr, &bytes, static_cast<long>(authority.key.size())));
  if (!issuer || !issuer_key) return fail_openssl("read the task's certificate authority");
  std::string names = (is_address(host) ? "IP:" : "DNS:") + host;
  if (is_loopback_host(host)) names += ",DNS:localhost,IP:127.0.0.1,IP:::1";
  return certify("Mayfly gateway", key, issuer.get(), *issuer_key,
                 {{NID_basic_constraints, "critical,CA:FALSE"},
                  {NID_key_usage, "critical,digitalSignature"},
                  {NID_ext_key_usage, "serverAuth"},
                  {NID_subject_alt_name, names}});
}

}  // namespace mayfly::gateway
