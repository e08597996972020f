// The password in a URL such as postgres://app:PASSWORD@db/app, and whether it is a real one.

#pragma once

#include <string_view>

namespace mayfly::review {

inline constexpr std::string_view url_password_rule = "url-password";

// Views into the text that was read.
struct UrlLogin {
  std::string_view user;
  std::string_view password;  // Empty if there is none.
  std::string_view host;      // With its port. Empty if there is no "@".
  bool is_open = false;       // It reaches the text's end, so more text could change it.
};

// `text` is what follows "://".
UrlLogin read_url_login(std::string_view text);

// It stands for a value that is kept elsewhere: $VARIABLE, ${VARIABLE}, {field}, %s or <name>.
bool is_reference(std::string_view value);

// It is made of the words that examples and test set-ups use: "postgres", "my-s3cret", "changeme".
bool is_dummy_password(std::string_view password);

// Neither of those, and not a plain word for a server on the same machine.
bool has_real_password(const UrlLogin& login);

}  // namespace mayfly::review
