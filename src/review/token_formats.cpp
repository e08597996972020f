#include "review/token_formats.h"

#include <algorithm>
#include <array>
#include <bitset>

#include "os/text.h"
#include "review/url_passwords.h"

namespace mayfly::review {
namespace {

using enum Alphabet;
using Start = TokenFormat::Start;

bool is_signed_jwt(std::string_view body) {
  constexpr size_t min_signature_size = 43;  // HS256.
  // The claims of the sample that tutorials copy.
  constexpr std::string_view sample = "eyJzdWIiOiIxMjM0NTY3ODkw";
  const auto [claims, signature] = cut(cut(body, '.').second, '.');
  return claims.starts_with("eyJ") && !claims.starts_with(sample) &&
         signature.size() >= min_signature_size && looks_random(dotted, signature);
}

// The storage emulator has one key, which is public.
bool is_not_the_emulators(std::string_view body) {
  return !body.starts_with("Eby8vdM02xNO");
}

bool is_real_query_password(std::string_view body) {
  return body.find_first_of("0123456789") != std::string_view::npos &&
         has_real_password({.password = body, .host = "localhost"});
}

constexpr auto known_formats = std::to_array<TokenFormat>({
    {placeholder_rule, "a placeholder for a secret", "mayfly-", hex, 32, 32},
    {"age-key", "an age secret key", "AGE-SECRET-KEY-1", upper, 58, 58},
    {"anthropic-key", "an Anthropic key", "sk-ant-", url, 80, 255},
    {"atlassian-token", "an Atlassian token", "ATATT3", url, 150, 255},
    {"aws-key", "an AWS access key", "AKIA ASIA ABIA ACCA", upper, 16, 16, Start::word},
    {"aws-key", "an Amazon Bedrock key", "ABSK", base64, 109, 272, Start::word},
    {"aws-key", "an AWS secret key", "secret_access_key SECRET_ACCESS_KEY ecretAccessKey", base64,
     40, 40, Start::label},
    {"azure-key", "an Azure storage key", "AccountKey=", base64, 86, 86, Start::anywhere,
     is_not_the_emulators},
    {"digitalocean-token", "a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", hex, 64, 64},
    {"docker-token", "a Docker Hub token", "dckr_pat_ dckr_oat_", url, 27, 64},
    {"github-token", "a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 36, 255},
    {"github-token", "a GitHub token", "github_pat_", word, 82, 255},
    {"gitlab-token", "a GitLab token",
     "glpat- gldt- glrt- glrtr- glptt- gloas- glcbt- glagent- glft- glffct- glimt- glsoat- glwt- "
     "GR1348941",
     url, 20, 300, Start::anywhere, nullptr, true},
    {"google-key", "a Google API key", "AIza", url, 35, 35, Start::word},
    {"google-key", "a Google client secret", "GOCSPX-", url, 28, 28},
    {"google-key", "a Google access token", "ya29.", dotted, 60, 2048},
    {"grafana-token", "a Grafana token", "glsa_", word, 41, 41},
    {"groq-key", "a Groq key", "gsk_", alphanumeric, 52, 52},
    {"huggingface-token", "a Hugging Face token", "hf_", alphanumeric, 34, 34, Start::word},
    {"jwt", "a signed JSON web token", "eyJ", dotted, 60, 4096, Start::word, is_signed_jwt},
    {"linear-key", "a Linear key", "lin_api_", alphanumeric, 40, 40},
    {"npm-token", "an npm token", "npm_", alphanumeric, 36, 36},
    {"openai-key", "an OpenAI key", "sk-proj- sk-svcacct- sk-admin-", url, 48, 255},
    {"openai-key", "an OpenAI key", "sk-", alphanumeric, 48, 48, Start::word},
    {"openrouter-key", "an OpenRouter key", "sk-or-v1-", hex, 64, 64},
    {"pypi-token", "a PyPI token", "pypi-AgE", url, 70, 1024},
    {"rubygems-key", "a RubyGems key", "rubygems_", hex, 48, 48},
    {"sendgrid-key", "a SendGrid key", "SG.", dotted, 66, 67, Start::word,
     [](std::string_view body) { return body.find('.') == 22; }},
    {"shopify-token", "a Shopify token", "shpat_ shpca_ shpss_", hex, 32, 32},
    {"slack-token", "a Slack token", "xoxp- xoxa- xoxr- xoxe- xoxc- xoxo- xoxs- xapp-", url, 40,
     255},
    {"slack-token", "a Slack token", "xoxb-", url, 27, 255},
    {"slack-token", "a Slack webhook",
     "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", base64, 42,
     128},
    {"stripe-key", "a Stripe key", "sk_live_ rk_live_", alphanumeric, 24, 255},
    {"stripe-key", "a webhook's signing secret", "whsec_", base64, 32, 128},
    {url_password_rule, "a password in a URL", "?password= &password=", url, 8, 128,
     Start::anywhere, is_real_query_password},
    {"vault-token", "a Vault token", "hvs. hvb.", url, 24, 1024, Start::word},
    {"xai-key", "an xAI key", "xai-", alphanumeric, 80, 80},
});

// Digits, capitals and small letters are kinds 1 to 3.
int kind_of(char c) {
  if (c >= '0' && c <= '9') return 1;
  if (c >= 'A' && c <= 'Z') return 2;
  return c >= 'a' && c <= 'z' ? 3 : 0;
}

// As in "put-your-token-here".
bool has_words(std::string_view body) {
  constexpr int max_separators = 3;
  const std::string lower = to_lower(body);
  const auto is_in_it = [&](std::string_view word) { return lower.find(word) < lower.size(); };
  return std::ranges::count_if(body, [](char c) { return kind_of(c) == 0; }) > max_separators ||
         std::ranges::any_of(
             split("access dummy fake gitlab here place secret test token xxxx your", ' '),
             is_in_it);
}

}  // namespace

bool looks_random(Alphabet alphabet, std::string_view body) {
  constexpr size_t sample_size = 128;
  constexpr size_t min_distinct = 7;
  body = body.substr(0, sample_size);
  if (to_lower(body).find("example") != std::string::npos) return false;

  std::bitset<256> distinct;
  size_t in_order = 0;  // As in "xxxx" and "1234".
  size_t changes = 0;   // Of kind, which words have few of.
  char previous = 0;
  int previous_kind = 0;
  for (const char c : body) {
    distinct.set(static_cast<uint8_t>(c));
    if (c == previous || c == previous + 1) ++in_order;
    previous = c;
    if (const int kind = kind_of(c); kind != 0 && std::exchange(previous_kind, kind) != kind)
      ++changes;
  }
  const bool is_mixed = alphabet != hex && alphabet != upper;
  return distinct.count() >= min_distinct && 2 * in_order < body.size() &&
         (!is_mixed || changes > std::min<size_t>(body.size() / 5, 8));
}

bool is_token(const TokenFormat& format, std::string_view body) {
  if (format.confirm != nullptr && !format.confirm(body)) return false;
  return looks_random(format.alphabet, body) ||
         (format.may_be_of_one_case && looks_random(hex, body) && !has_words(body));
}

std::span<const TokenFormat> token_formats() {
  return known_formats;
}

}  // namespace mayfly::review
