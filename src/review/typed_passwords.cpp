#include "review/typed_passwords.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "os/text.h"
#include "review/password_words.h"
#include "review/token_formats.h"
#include "review/url_passwords.h"

namespace mayfly::review {
namespace {

using namespace std::string_view_literals;

// No rule looks further ahead, so the search takes linear time.
constexpr size_t max_typed_size = 4096;

constexpr std::string_view blanks = " \t\0"sv;
constexpr std::string_view spaces = " \t\r\n\0"sv;

// The options that mean a password only to certain programs.
struct PasswordOption {
  enum class Form {
    attached,    // -pPASSWORD. After a space comes something else.
    separate,    // -p PASSWORD, or attached.
    after_user,  // -u USER:PASSWORD.
  };

  std::string_view programs;
  std::string_view options;
  Form form = Form::separate;
};

constexpr auto password_options = std::to_array<PasswordOption>({
    {"mysql mysqldump mysqladmin mysqlimport mysqlcheck mariadb mariadb-dump 7z 7za rar unrar",
     "-p", PasswordOption::Form::attached},
    {"sshpass login twine mongo mongosh mongodump mongorestore mongoimport mongoexport cqlsh "
     "cypher-shell",
     "-p"},
    {"sqlcmd bcp zip unzip ipmitool mosquitto_pub mosquitto_sub", "-P"},
    {"redis-cli valkey-cli", "-a"},
    {"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "-w"},
    {"curl", "-u -U --user --proxy-user", PasswordOption::Form::after_user},
    {"http https xh", "-a --auth", PasswordOption::Form::after_user},
    {"openssl", "-pass -passin -passout -password", PasswordOption::Form::after_user},
});

struct TypedValue {
  std::string_view text;
  bool is_quoted = false;
};

bool begins_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.find(text[0]) != std::string_view::npos;
}

std::string_view skipping(std::string_view characters, std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view up_to(std::string_view characters, std::string_view text) {
  return text.substr(0, text.find_first_of(characters));
}

// The first three are quotes inside quotes.
std::string_view opening_quote(std::string_view text, std::string_view plain) {
  for (const std::string_view quote : {R"('\'')", R"(\")", R"(\')"}) {
    if (text.starts_with(quote)) return quote;
  }
  return text.substr(0, begins_with_any(text, plain) ? 1 : 0);
}

std::optional<TypedValue> read_quoted(std::string_view text, std::string_view plain) {
  const std::string_view quote = opening_quote(text, plain);
  if (quote.empty()) return std::nullopt;
  const std::string_view inside = up_to("\n\0"sv, text.substr(quote.size()));
  // Then it closes an earlier one, as in: echo "password=" $x.
  if (begins_with_any(inside, " ),")) return TypedValue{};
  size_t end = inside.find(quote);
  while (quote == "\"" && end < inside.size() && inside.substr(0, end).ends_with('\\'))
    end = inside.find(quote, end + 1);
  return TypedValue{end < inside.size() ? inside.substr(0, end) : up_to(spaces, inside), true};
}

std::string_view without_closers(std::string_view word, std::string_view closers) {
  return word.substr(0, word.find_last_not_of(closers) + 1);
}

// As a shell would end it.
TypedValue read_argument(std::string_view text) {
  if (const std::optional<TypedValue> quoted = read_quoted(text, "'\"")) return *quoted;
  size_t end = 0;
  for (; end < text.size(); ++end) {
    const std::string_view rest = text.substr(end);
    if (begins_with_any(rest, spaces) || begins_with_any(rest, ";&|<>`")) break;
    const size_t quote = opening_quote(rest, "'\"").size();
    if (quote > 0 && run_of(Alphabet::alphanumeric, rest.substr(quote, 1)) == 0) break;
    if (rest[0] == '\\') ++end;
  }
  const std::string_view word = text.substr(0, end);
  return {is_reference(word) ? word : without_closers(word, ".,)]}")};
}

// As a reader would.
TypedValue read_prose(std::string_view text) {
  if (const std::optional<TypedValue> quoted = read_quoted(text, "'\"`")) return *quoted;
  const std::string_view word = up_to(spaces, text);
  if (word.ends_with("()") || is_reference(without_closers(word, ".,;"))) return {};
  return {without_closers(word, ".,;)]}'\"`\\")};
}

// No URL may have one, but people paste generated passwords in as they are.
std::string_view password_with_slash(std::string_view after_scheme) {
  const std::string_view url = up_to(" \t\r\n\0\"'`<>"sv, after_scheme);
  const auto [user, password] = cut(up_to("@", url), ':');
  const bool is_port = begins_with_any(skipping("0123456789", password), "/?#,;") ||
                       is_reference(up_to("/", password));
  const bool is_login = url.find('@') != std::string_view::npos && up_to("/?#[", user) == user;
  return is_login && !is_port ? password : std::string_view();
}

class TypedSearch {
 public:
  explicit TypedSearch(std::string_view text) : text_(text) {}

  std::vector<std::string_view> run() && {
    for (size_t at = 0; at < text_.size();) {
      const std::string_view name = text_.substr(at, run_of(Alphabet::dotted, text_.substr(at)));
      if (name.empty()) {
        const bool continues_line = text_.substr(0, at).ends_with('\\');
        if (begins_with_any(text_.substr(at), ";|\n") && !continues_line) option_ = nullptr;
        if (text_.substr(at).starts_with("&&")) option_ = nullptr;
        ++at;
        continue;
      }
      before_ = at == 0 ? ' ' : text_[at - 1];
      at += name.size();
      if (name.size() < max_typed_size) examine(name, text_.substr(at, max_typed_size));
      previous_ = name;
    }
    return std::move(found_);
  }

 private:
  void examine(std::string_view name, std::string_view rest) {
    if (rest.starts_with("://")) return examine_url(rest.substr(3));
    if (name.starts_with('-') && examine_option(name, rest)) return;
    const auto is_its = [&](const PasswordOption& one) { return is_listed(name, one.programs); };
    const auto* option = std::ranges::find_if(password_options, is_its);
    if (option != password_options.end() && begins_with_any(rest, blanks)) option_ = option;

    const std::string lower = to_lower(name);
    if (lower.ends_with("authorization") || lower == "cookie") return examine_header(rest);
    if (lower.ends_with("bearer")) return examine_neighbour(NameHolds::maybe_secret, rest);
    if (lower == "by" && to_lower(previous_) == "identified")
      return examine_neighbour(NameHolds::password, rest);
    if (name == "echo" || name == "printf") return examine_pipe(rest);
    if (name.ends_with("-stdin")) return examine_here_string(rest);
    if (rest.starts_with(':')) examine_mysql_address(rest.substr(1));
    const NameHolds holds = what_name_holds(name);
    if (holds == NameHolds::nothing) return examine_vague_name(name, rest);
    if (rest.starts_with('=') && !begins_with_any(rest.substr(1), "=>"))
      return examine_assignment(name, holds, rest.substr(1));
    if (name.starts_with('-') && begins_with_any(rest, blanks)) {
      const TypedValue value = next_argument(rest);
      const bool is_argument = value.is_quoted || !is_common_word(value.text);
      if (holds == NameHolds::password ? is_argument : looks_like_password(value.text))
        add_setting(value);
      return;
    }
    examine_mention(name, holds, rest);
  }

  void examine_url(std::string_view rest) {
    constexpr size_t min_token_size = 20;
    const UrlLogin login = read_url_login(rest);
    if (login.host.empty()) return add(password_with_slash(rest));
    add(login.password);
    if (login.user.size() >= min_token_size && looks_random(Alphabet::url, login.user))
      add(login.user);
  }

  // As in user:password@tcp(host), which Go's driver takes.
  void examine_mysql_address(std::string_view rest) {
    const std::string_view word = up_to(spaces, rest);
    if (const size_t end = word.find("@tcp("); end < word.size() && !word.starts_with("//"))
      add(word.substr(0, end));
  }

  void examine_here_string(std::string_view rest) {
    const std::string_view command = up_to(";|&\n", rest);
    if (const size_t at = command.find("<<<"); at < command.size())
      add(read_argument(skipping(blanks, rest.substr(at + 3))).text);
  }

  // "PASS" and "key" mostly mean something else, so only the value can tell.
  void examine_vague_name(std::string_view name, std::string_view rest) {
    constexpr size_t min_key_size = 16;
    if (name.ends_with("PASS") && rest.starts_with('='))
      return examine_assignment(name, NameHolds::maybe_secret, rest.substr(1));
    const std::string last_word = to_lower(name.substr(name.find_last_of("_-.") + 1));
    if (!is_listed(last_word, "key sig signature")) return;
    if (rest.starts_with(" is ")) rest.remove_prefix(4);
    const std::string_view value =
        up_to(" \t\r\n\0\"'`\\&;,)"sv, skipping(" \t\0\"'`\\:="sv, rest));
    const std::string_view key = without_closers(value, ".");
    const size_t start = std::max(run_of(Alphabet::url, key), run_of(Alphabet::base64, key));
    if (start >= min_key_size && looks_like_password(key) && looks_random(Alphabet::url, key))
      add(key);
  }

  // True if it is the option by which the current program takes a password.
  bool examine_option(std::string_view name, std::string_view rest) {
    using enum PasswordOption::Form;
    if (option_ == nullptr) return false;
    // As in `curl -fsSu USER:PASSWORD`.
    if (option_->form == after_user && !name.starts_with("--") && begins_with_any(rest, blanks) &&
        is_listed(std::string{'-', name.back()}, option_->options)) {
      add(cut(next_argument(rest).text, ':').second);
    }
    const std::string_view option = is_listed(name, option_->options) ? name : name.substr(0, 2);
    if (!is_listed(option, option_->options)) return false;
    std::string_view after(name.begin() + option.size(), rest.end());
    if (option.starts_with("--") && after.starts_with('=')) after.remove_prefix(1);
    const bool is_separate = begins_with_any(after, blanks);
    if (is_separate && option_->form == attached) return true;
    const TypedValue value = is_separate ? next_argument(after) : attached_argument(name, after);
    if (option_->form == after_user) {
      const auto [user, password] = cut(value.text, ':');
      if (!is_listed(user, "env file fd")) add(password.empty() ? user_as_key(value) : password);
      return true;
    }
    const bool is_ports = value.text.find(':') != std::string_view::npos &&
                          skipping("0123456789:.", value.text).empty();
    if (!is_ports) add(value.text);
    option_ = nullptr;  // In `sshpass -p x ssh -p 22`, the second is a port.
    return true;
  }

  // As in `curl -u KEY:`.
  static std::string_view user_as_key(const TypedValue& login) {
    return login.text.ends_with(':') ? cut(login.text, ':').first : std::string_view();
  }

  void examine_assignment(std::string_view name, NameHolds holds, std::string_view rest) {
    const TypedValue value = attached_argument(name, rest);
    const bool is_code = value.text.ends_with('(') || value.text.ends_with("." + std::string(name));
    if (is_code && !value.is_quoted) return;
    // Between single quotes, "$uper" is no variable.
    const bool is_literal = rest.starts_with('\'') && looks_like_password(value.text) &&
                            value.text.find_first_of("{*") == std::string_view::npos;
    if (is_literal) return found_.push_back(value.text);
    if (holds == NameHolds::password || looks_like_password(value.text)) add_setting(value);
  }

  void examine_header(std::string_view rest) {
    rest = skipping("\"'\\", rest);
    if (!begins_with_any(rest, ":=")) return;
    rest = skipping(" \t\"'\\", rest.substr(1));
    const std::string_view first = up_to(spaces, rest);
    const bool has_scheme = is_listed(to_lower(first), "apikey basic bearer bot negotiate token");
    const TypedValue value =
        read_prose(has_scheme ? skipping(" ", rest.substr(first.size())) : rest);
    if (looks_like_password(value.text) ||
        (has_scheme && !is_common_word(value.text) && !is_listed(value.text, "header token"))) {
      add(value.text);
    }
  }

  // As in `echo x | docker login --password-stdin`.
  void examine_pipe(std::string_view rest) {
    if (!begins_with_any(rest, blanks)) return;
    const auto [source, others] = cut(up_to(";\n", rest), '|');
    const std::string_view reader = up_to("|&", others);
    const auto has = [&](std::string_view word) { return reader.find(word) < reader.size(); };
    if (!has("-stdin") && !has("sudo -S") && !has("chpasswd") && !has("--with-token")) return;
    std::string_view arguments = skipping(blanks, source);
    const std::string_view first = up_to(blanks, arguments);
    if (first.starts_with('-') || first.find("%s") != std::string_view::npos)
      arguments = skipping(blanks, arguments.substr(first.size()));
    add(read_argument(arguments).text);
  }

  // A name in a sentence or in data: `password: x`, "the password for admin is x".
  void examine_mention(std::string_view name, NameHolds holds, std::string_view rest) {
    constexpr int max_words_between = 4;
    const std::string_view after = skipping(" \t", skipping("\"'\\]`*", rest));
    if (begins_with_any(after, ":=") && !begins_with_any(after.substr(1), ":=")) {
      // Markdown's bold type ends after the colon.
      const std::string_view value =
          skipping(" \t>", after.substr(after.starts_with(":** ") ? 3 : 1));
      const bool is_header =
          name.find('-') != std::string_view::npos && begins_with_any({&before_, 1}, "'\"\0"sv);
      return examine_statement(is_header ? NameHolds::password : holds, value);
    }
    if (!begins_with_any(rest, blanks)) return;
    std::string_view words = skipping(blanks, rest);
    const int between = is_listed(up_to(" ", words), "for of to") ? max_words_between : 0;
    for (int count = 0; count <= between; ++count) {
      const std::string_view word = up_to(spaces, words);
      words = skipping(" ", words.substr(word.size()));
      if (is_listed(word, "is is: was")) return examine_statement(holds, words);
      // "Set the password to x", but not "rename old_password to x".
      if (count == 0 && word == "to" && run_of(Alphabet::alphanumeric, name) == name.size())
        examine_neighbour(holds, words);
    }
    examine_neighbour(holds, rest);
  }

  // What the password is said to be. A plain word counts only if nothing is said after it.
  void examine_statement(NameHolds holds, std::string_view rest) {
    const TypedValue value = read_prose(rest);
    if (value.text.empty()) return;
    const std::string_view after(value.text.end(), rest.end());
    const bool is_last = !after.starts_with(' ') || after.starts_with(" and ");
    const bool is_plain = is_last && !is_predicate(value.text) && !is_path(value.text) &&
                          !is_listed(to_lower(value.text), "bytes str string");
    // In "auth: 401s after a refresh", a sentence goes on.
    const bool is_subject = holds != NameHolds::password && !is_last && !value.is_quoted &&
                            !looks_random(Alphabet::url, value.text);
    if ((looks_like_password(value.text) && !is_subject) ||
        (holds == NameHolds::password && (value.is_quoted || is_plain))) {
      add(value.text);
    }
  }

  // With only a space before it, as in "log in with password x", it has to look the part.
  void examine_neighbour(NameHolds holds, std::string_view rest) {
    const size_t min_size = holds == NameHolds::password ? 6 : 10;
    const TypedValue value = read_prose(skipping(blanks, rest));
    const bool is_variable = skipping("ABCDEFGHIJKLMNOPQRSTUVWXYZ_", value.text).size() < 2;
    if ((value.is_quoted && holds == NameHolds::password) ||
        (value.text.size() >= min_size && !is_variable && looks_like_password(value.text))) {
      add(value.text);
    }
  }

  static TypedValue next_argument(std::string_view rest) {
    const std::string_view start = skipping(blanks, rest);
    if (start.starts_with('-')) return {};
    if (rest.starts_with('\0')) return {up_to("\0"sv, start), true};
    return start.starts_with('(') ? TypedValue{} : read_argument(start);
  }

  // If the name begins a quoted argument, the value is the rest of that, unless it is a script.
  TypedValue attached_argument(std::string_view name, std::string_view rest) const {
    const std::string_view enclosed = up_to({&before_, 1}, rest);
    const bool is_enclosed = begins_with_any({&before_, 1}, "'\"\0"sv) &&
                             opening_quote(rest, "'\"").empty() &&
                             (name.starts_with('-') || up_to(spaces, enclosed) == enclosed ||
                              is_listed(previous_, "env -e --env --build-arg --set"));
    return is_enclosed ? TypedValue{enclosed, true} : read_argument(rest);
  }

  void add_setting(const TypedValue& value) {
    if (!is_constant(value.text) && !is_path(value.text)) add(value.text);
  }

  // What is masked already keeps the prefix that says what it was.
  void add(std::string_view value) {
    if (!value.empty() && !is_reference(value) && !value.ends_with("********"))
      found_.push_back(value);
  }

  std::string_view text_;
  std::vector<std::string_view> found_;
  const PasswordOption* option_ = nullptr;  // Of the program whose arguments these are.
  std::string_view previous_;               // The name before this one.
  char before_ = ' ';                       // The byte before this one.
};

}  // namespace

std::vector<std::string_view> find_typed_passwords(std::string_view text) {
  return TypedSearch(text).run();
}

}  // namespace mayfly::review
