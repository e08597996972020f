#include "review/password_words.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "os/text.h"
#include "review/token_formats.h"

namespace mayfly::review {
namespace {

constexpr std::string_view small_letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view decimal_digits = "0123456789";

constexpr std::string_view common_words =
    "a about absent after again already also always an and any are arg argument arguments as at "
    "bad be because before blank both broken but by can clear correct description does empty ever "
    "fine flag "
    "flags for from given gone good has here hidden if in incorrect instead into invalid is it "
    "its just kept known left like long longer lost mandatory may must never new no none not now "
    "null of off ok okay old on one only option optional options or out output over parameter "
    "plain "
    "plaintext present private prompt public read reset respectively right safe same secure sent "
    "set short "
    "shorter should shown so still strong support switch than that the then there this to too "
    "unknown unsafe unset up used valid value very via was weak what when where which while will "
    "with without works written wrong";

// These have digits, and turn up in sentences about passwords.
constexpr std::string_view technical_words =
    "aes128 aes256 argon2 argon2i argon2id base32 base64 ed25519 md5 oauth2 pbkdf2 sha1 sha-1 "
    "sha256 sha-256 sha512 sha-512 utf-16 utf-8 utf16 utf8";

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

// `test` is given each word of `list`.
bool any_listed(std::string_view list, const auto& test) {
  for (; !list.empty(); list = cut(list, ' ').second) {
    if (test(cut(list, ' ').first)) return true;
  }
  return false;
}

bool ends_in_any(std::string_view text, std::string_view endings) {
  return any_listed(endings, [&](std::string_view ending) { return text.ends_with(ending); });
}

std::string without_punctuation(std::string_view word) {
  return to_lower(word.substr(0, word.find_last_not_of("!?:;") + 1));
}

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  return any_listed(list, [&](std::string_view one) { return one == word; });
}

NameHolds what_name_holds(std::string_view name) {
  if (name.size() < 2 || name.ends_with('.')) return NameHolds::nothing;
  // Each part of it then follows a "_".
  std::string parts = "_" + to_lower(name.substr(0, name.find_last_not_of(decimal_digits) + 1));
  std::ranges::replace_if(parts, [](char c) { return c == '-' || c == '.'; }, '_');
  if (is_listed(name, "PWD OLDPWD PASS") || name.starts_with("--no-") || name.starts_with("--ask-"))
    return NameHolds::nothing;
  if (ends_in_any(parts, "password passwd passphrase _sshpass storepass keypass requirepass"))
    return NameHolds::password;
  if (ends_in_any(parts,
                  "token secret _pass _pwd _pw _auth _credentials apikey api_key accesskey "
                  "access_key secretkey secret_key secret_key_base private_key auth_key app_key "
                  "account_key encryption_key license_key master_key signing_key")) {
    // As a variable or an option, it is a setting and no word of a sentence or a program.
    const bool is_setting = name.starts_with('-') || !has_any(name, small_letters);
    return is_setting ? NameHolds::password : NameHolds::maybe_secret;
  }
  const bool is_qualified = parts.find("password_") != std::string::npos;  // DB_PASSWORD_PROD.
  return is_qualified ? NameHolds::maybe_secret : NameHolds::nothing;
}

bool is_path(std::string_view value) {
  const bool is_absolute = value.starts_with('/') && to_lower(value) == value;
  return is_absolute || value.starts_with("./") || value.starts_with("../") ||
         value.starts_with("~/") ||
         ends_in_any(cut(value, ':').first,
                     ".c .cpp .go .h .java .js .json .key .md .pem .py .rb .rs .sh .toml .ts .txt "
                     ".yaml .yml");
}

bool looks_like_password(std::string_view value) {
  constexpr size_t min_size = 4;
  constexpr size_t min_random_size = 12;
  const std::string word = without_punctuation(value);
  if (word.size() < min_size || is_path(value) || is_listed(word, technical_words) ||
      value.find("://") != std::string_view::npos || value.ends_with("()")) {
    return false;
  }
  if (word.find_first_not_of(decimal_digits) == std::string::npos) return true;
  // "base64-encoded" and "64-character" are words.
  const std::string_view last = std::string_view(word).substr(word.rfind('-') + 1);
  if (last.size() < word.size() &&
      (is_listed(last, "bit byte char character digit") || last.ends_with("ed"))) {
    return false;
  }
  // A name such as "NullPointerException" has fewer capitals than random letters have.
  const auto capitals = std::ranges::count_if(value, [](char c) { return c >= 'A' && c <= 'Z'; });
  const bool is_random = value.size() >= min_random_size && looks_random(Alphabet::url, value) &&
                         !has_any(value, "_.(") && 4 * capitals > std::ssize(value);
  return has_any(word, small_letters) && (has_any(word, "0123456789!@#$%^&*+~") || is_random);
}

bool is_constant(std::string_view value) {
  return is_listed(to_lower(value), "0 1 false nil no none null off on true undefined yes");
}

bool is_common_word(std::string_view value) {
  return is_listed(without_punctuation(value), common_words);
}

bool is_predicate(std::string_view value) {
  const std::string word = without_punctuation(value);
  return is_common_word(word) || is_constant(word) || is_listed(word, technical_words) ||
         ends_in_any(word, "ed ing ly ble ive al ent ant ous ary less ful ic text");
}

}  // namespace mayfly::review
