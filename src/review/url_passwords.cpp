#include "review/url_passwords.h"

#include <algorithm>
#include <cctype>
#include <string>
#include <tuple>
#include <vector>

#include "model/network/match.h"
#include "os/text.h"
#include "review/alphabet.h"

namespace mayfly::review {
namespace {

constexpr size_t max_authority_size = 512;
constexpr size_t min_url_password_size = 6;
constexpr size_t max_dummy_size = 64;

constexpr std::string_view dummy_words =
    "abc access admin app auth bar baz change ci database db default demo dev dummy example fake "
    "foo guest here hunter insecure it key letmein local login mariadb me minio mongo mongodb my "
    "mysql name new none not oauth old pass passwd password please postgres postgresql proxy pw "
    "pwd qux qwerty rabbit rabbitmq real redacted redis replace root sample secret secure some "
    "strong super test testing the this tiger token top user very word wrong x xyz your";

// One of these anywhere in a password of plain words marks it as a stand-in.
constexpr std::string_view dummy_marks =
    "dummy example fake pass placeholder secret test token xxx your";

// With digits and signs read as the letters that they stand for in "p@ssw0rd".
bool spells(std::string_view text, std::string_view word) {
  constexpr std::string_view signs = "013457@$";
  constexpr std::string_view letters = "oieastas";
  return std::ranges::equal(text.substr(0, word.size()), word, [&](char c, char letter) {
    const size_t sign = signs.find(c);
    return c == letter || (sign != std::string_view::npos && letters[sign] == letter);
  });
}

// Whether nothing is left once such words, separators and a counting number are taken out.
bool is_made_of(std::string_view text, const std::vector<std::string_view>& words) {
  if (text.size() > max_dummy_size) return false;
  std::vector<bool> is_reached(text.size() + 1);
  is_reached[0] = true;
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_reached[at]) continue;
    const std::string_view rest = text.substr(at);
    const bool counts = rest[0] == '1' || (at > 0 && rest[0] == text[at - 1] + 1);
    const bool is_digit = std::isdigit(static_cast<unsigned char>(rest[0])) != 0;
    if (std::ispunct(static_cast<unsigned char>(rest[0])) != 0 ||
        (is_digit && (counts || rest.size() == 1))) {
      is_reached[at + 1] = true;
    }
    for (const std::string_view word : words) {
      if (!word.empty() && spells(rest, word)) is_reached[at + word.size()] = true;
    }
  }
  return is_reached.back();
}

// How often a digit meets a letter, or a capital follows a small letter. Words have few.
size_t count_breaks(std::string_view text) {
  size_t breaks = 0;
  for (size_t at = 1; at < text.size(); ++at) {
    const auto before = static_cast<unsigned char>(text[at - 1]);
    const auto here = static_cast<unsigned char>(text[at]);
    if (std::isalnum(before) == 0 || std::isalnum(here) == 0) continue;
    if ((std::isdigit(before) != 0) != (std::isdigit(here) != 0) ||
        (std::islower(before) != 0 && std::isupper(here) != 0)) {
      ++breaks;
    }
  }
  return breaks;
}

// This machine, a service of a compose file, or a name that documentation uses.
bool is_local_or_example(std::string_view host) {
  const std::string_view name = cut(host, ':').first;
  return name.find('.') == std::string_view::npos || name.starts_with("127.") ||
         name == "0.0.0.0" || name.find("example") != std::string_view::npos;
}

// As in http://localhost:8080?to=a@b.test.
bool begins_with_port(std::string_view text) {
  const size_t end = text.find_first_not_of("0123456789");
  return end > 0 && end <= 5 && std::string_view("?#,;").find(text[end]) != std::string_view::npos;
}

}  // namespace

UrlLogin read_url_login(std::string_view text) {
  const auto ends_it = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' ||
           std::string_view("/\\\"'`<>\x7f").find(c) != std::string_view::npos;
  };
  const std::string_view start = text.substr(0, max_authority_size);
  const std::string_view authority(start.begin(), std::ranges::find_if(start, ends_it));
  UrlLogin login{.is_open = authority.size() == text.size()};
  const size_t at = authority.rfind('@');
  std::tie(login.user, login.password) = cut(authority.substr(0, at), ':');
  if (at != std::string_view::npos) login.host = authority.substr(at + 1);
  if (login.user.find_first_of("?#[") != std::string_view::npos || begins_with_port(login.password))
    return {.is_open = login.is_open};
  return login;
}

bool is_reference(std::string_view value) {
  for (const std::string_view mark : {"${", "$(", "#{", "{{", "%(", "..."}) {
    if (value.find(mark) != std::string_view::npos) return true;
  }
  for (const std::string_view ends : {"{}", "[]", "<>", "%%", "%s", "%v", "()"}) {
    const bool is_format = ends[0] == '%' && ends[1] != '%';
    if (is_format ? value == ends : value.starts_with(ends[0]) && value.ends_with(ends[1]))
      return true;
  }
  if (!value.starts_with('$')) return false;
  // "$ecr3t" is more likely a password than a variable.
  const std::string_view name = value.substr(1, run_of(Alphabet::word, value.substr(1)));
  const auto has = [&](std::string_view set) { return name.find_first_of(set) < name.size(); };
  return !name.empty() && !(has("0123456789") && has("abcdefghijklmnopqrstuvwxyz"));
}

bool is_dummy_password(std::string_view password) {
  static const std::vector<std::string_view> words = split(dummy_words, ' ');
  return is_made_of(to_lower(password), words);
}

bool has_real_password(const UrlLogin& login) {
  constexpr size_t breaks_in_words = 3;
  if (login.host.empty() || is_reference(login.password)) return false;
  const std::string password = percent_decoded(login.password);
  if (password.size() < min_url_password_size || is_reference(password)) return false;
  const std::string lower = to_lower(password);
  const std::string user = to_lower(login.user);
  std::vector<std::string_view> words = split(dummy_words, ' ');
  words.emplace_back(user);
  if (is_made_of(lower, words) || lower.find_first_not_of(lower[0]) == std::string::npos)
    return false;

  const size_t breaks = count_breaks(password);
  if (breaks > breaks_in_words) return true;
  const auto is_in_it = [&](std::string_view mark) { return lower.find(mark) < lower.size(); };
  return std::ranges::none_of(split(dummy_marks, ' '), is_in_it) &&
         (breaks > 1 || !is_local_or_example(login.host));
}

}  // namespace mayfly::review
