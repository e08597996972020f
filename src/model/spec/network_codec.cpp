#include "model/spec/network_codec.h"

#include <algorithm>
#include <cctype>

namespace mayfly::spec {
namespace {

// Adds the file and the line to an error.
template <class T>
Result<T> located(const Input& input, Result<T> result) {
  if (result) return result;
  return input.error(result.error().code, result.error().message, result.error().hint);
}

Result<std::string> read_words(const Input& input) {
  return text().read(input);
}

Codec<Endpoint> endpoint(Result<Endpoint> (*parse)(std::string_view)) {
  return {[parse](const Input& input) -> Result<Endpoint> {
            return located(input, parse(TRY(read_words(input))));
          },
          [](const Endpoint& value, toml::array& out) { out.push_back(to_string(value)); }};
}

Codec<std::string> in_case(int (*convert)(int)) {
  return {[convert](const Input& input) -> Result<std::string> {
            std::string word(trim(TRY(read_words(input))));
            for (char& c : word) c = static_cast<char>(convert(static_cast<unsigned char>(c)));
            return word;
          },
          text().write};
}

// An empty list would read as "none" and act as "all".
Codec<Strings> limit(const Codec<std::string>& item) {
  const Codec<Strings> list = list_of(item);
  return {[list](const Input& input) -> Result<Strings> {
            Strings items = TRY(list.read(input));
            if (!items.empty()) return items;
            return input.invalid("a list with something in it", "Leave the key out to allow all.");
          },
          [list](const Strings& items, toml::array& out) {
            if (!items.empty()) list.write(items, out);
          }};
}

// `host` may carry the port too, so the two are read apart and joined afterwards.
struct WrittenRule : AllowRule {
  Endpoint destination;
  std::optional<uint16_t> given_port;
};

const Keys<WrittenRule>& rule_keys() {
  static const Keys<WrittenRule> keys({
      key<WrittenRule>("host", MEMBER(destination), endpoint(parse_host_pattern)),
      key<WrittenRule>("port", MEMBER(given_port), optional(port())),
      key<WrittenRule>("access", MEMBER(access), choice<Access>()),
      key<WrittenRule>("methods", MEMBER(methods), limit(in_case(std::toupper))),
      key<WrittenRule>("paths", MEMBER(paths), limit(text())),
      key<WrittenRule>("types", MEMBER(types), limit(in_case(std::tolower))),
      key<WrittenRule>("max_response", MEMBER(max_response), optional(size())),
      key<WrittenRule>("trusted", MEMBER(trusted), boolean()),
      key<WrittenRule>("to", MEMBER(to), optional(endpoint(parse_endpoint))),
      key<WrittenRule>("ca", MEMBER(ca), host_path()),
      key<WrittenRule>("model", MEMBER(model), optional(choice<ModelApi>())),
      key<WrittenRule>("approval", MEMBER(approval), boolean()),
      key<WrittenRule>("inspect", MEMBER(inspect), boolean()),
  });
  return keys;
}

Result<AllowRule> read_rule(const Input& input) {
  if (!input.node.is_table()) return located(input, parse_allow(TRY(read_words(input))));
  WrittenRule written;
  TRY(rule_keys().read(written, input));
  const auto& [host, port_in_host] = written.destination;
  if (host.empty()) {
    return input.error(ErrorCode::spec_invalid, "this rule has no host",
                       "Add one, such as host = \"example.com\".");
  }
  AllowRule rule = static_cast<const AllowRule&>(written);
  rule.host = host;
  rule.port = written.given_port.value_or(port_in_host);
  if (port_in_host != 0 && port_in_host != rule.port) {
    return input.error(ErrorCode::spec_invalid, "this rule has two ports",
                       "Write one rule for each port.");
  }
  TRY(located(input, validate(rule)));
  return rule;
}

Codec<StoredSecret> stored_secret() {
  return {[](const Input& input) -> Result<StoredSecret> {
            const std::string written = input.node.value_or(std::string());
            StoredSecret source = TRY(located(input, parse_stored_secret(written)));
            if (source.kind == StoredSecret::Kind::command)
              source.directory = input.source.directory;
            if (source.kind != StoredSecret::Kind::file) return source;
            const toml::value<std::string> path(source.where);
            source.where = TRY(host_path().read(input.element(path)));
            return source;
          },
          [](const StoredSecret& source, toml::array& out) { out.push_back(to_string(source)); }};
}

const Keys<OAuthGrant>& grant_keys() {
  static const Keys<OAuthGrant> keys({
      key<OAuthGrant>("token_url", MEMBER(token_url), text()),
      key<OAuthGrant>("client_id", MEMBER(client_id), text()),
      key<OAuthGrant>("client_secret", MEMBER(client_secret), stored_secret()),
      key<OAuthGrant>("audience", MEMBER(audience), text()),
      key<OAuthGrant>("scope", MEMBER(scope), text()),
      key<OAuthGrant>("to", MEMBER(to), optional(endpoint(parse_endpoint))),
      key<OAuthGrant>("ca", MEMBER(ca), host_path()),
  });
  return keys;
}

Codec<SecretSource> secret_source() {
  return {[](const Input& input) -> Result<SecretSource> {
            if (!input.node.is_table()) return SecretSource(TRY(stored_secret().read(input)));
            OAuthGrant grant;
            TRY(grant_keys().read(grant, input));
            if (!grant.token_url.empty() && !grant.client_id.empty() &&
                !grant.client_secret.where.empty()) {
              return SecretSource(std::move(grant));
            }
            return input.error(ErrorCode::spec_invalid, "this OAuth grant is incomplete",
                               "It needs token_url, client_id and client_secret.");
          },
          [](const SecretSource& source, toml::array& out) {
            const auto* grant = std::get_if<OAuthGrant>(&source);
            grant == nullptr ? out.push_back(to_string(source))
                             : out.push_back(grant_keys().write(*grant));
          }};
}

const Keys<Secret>& secret_keys() {
  static const Keys<Secret> keys({
      key<Secret>("env", MEMBER(env), text()),
      key<Secret>("from", MEMBER(from), secret_source()),
      key<Secret>("hosts", MEMBER(hosts), list_of(endpoint(parse_host_pattern))),
      key<Secret>("ttl", MEMBER(ttl), optional(duration())),
      key<Secret>("approval", MEMBER(approval), boolean()),
  });
  return keys;
}

Result<Secret> read_secret(const Input& input) {
  if (!input.node.is_table()) return located(input, parse_secret(TRY(read_words(input))));
  Secret read;
  TRY(secret_keys().read(read, input));
  if (read.from == SecretSource()) read.from = StoredSecret{.where = read.env};
  TRY(located(input, validate(read)));
  return read;
}

}  // namespace

Codec<AllowRule> allow_rule() {
  return {read_rule, [](const AllowRule& rule, toml::array& out) {
            if (rule.host.starts_with('@')) {  // A group has no other form.
              out.push_back(rule.host);
              return;
            }
            WrittenRule written{rule, {rule.host}};
            if (rule.port != 0) written.given_port = rule.port;
            out.push_back(rule_keys().write(written));
          }};
}

Codec<Secret> secret() {
  return {read_secret,
          [](const Secret& value, toml::array& out) { out.push_back(secret_keys().write(value)); }};
}

Codec<uint16_t> port() {
  return {[](const Input& input) -> Result<uint16_t> {
            return static_cast<uint16_t>(TRY(integer(1, UINT16_MAX).read(input)));
          },
          [](uint16_t value, toml::array& out) { out.push_back(value); }};
}

}  // namespace mayfly::spec
