#include "review/secret_finder.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "gateway/secrets/scrubber.h"
#include "os/base64.h"
#include "review/private_keys.h"
#include "review/url_passwords.h"

namespace mayfly::review {
namespace {

constexpr size_t mask_bits = 64;
constexpr size_t max_encoded_size = 24 * 1024;
constexpr size_t max_label_gap = 16;
constexpr size_t max_held_for_pattern = 4096;

// Fewer would keep back the echo of what a person types.
constexpr size_t min_held_of_own = 4;

bool is_letter_or_digit(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

// An escape such as \n, %3D or a terminal's colour ends in a letter, and is no part of a word.
bool ends_in_word(std::string_view before) {
  if (before.empty() || !is_letter_or_digit(before.back())) return false;
  const auto back = [&](size_t count) {
    return count <= before.size() ? before[before.size() - count] : '\0';
  };
  if (back(2) == '\\' || back(3) == '%' || (back(6) == '\\' && back(5) == 'u')) return false;
  size_t count = 2;
  while (count < 24 && (back(count) == ';' || (back(count) >= '0' && back(count) <= '9'))) ++count;
  return back(count) != '[' || back(count + 1) != '\x1b';
}

}  // namespace

class SecretFinder::Pass {
 public:
  Pass(const SecretFinder& finder, std::string_view text, bool is_whole, const Visitor& visit)
      : finder_(finder), text_(text), is_whole_(is_whole), visit_(visit) {}

  ScanProgress run(size_t from) {
    // The end may hold an anchor's first bytes.
    pause_ = {text_.size(), std::max(from, text_.size() - std::min(text_.size(), context))};
    const auto* bytes = reinterpret_cast<const unsigned char*>(text_.data());
    const uint64_t* first = finder_.may_begin_[0].data();
    const uint64_t* second = finder_.may_begin_[1].data();
    const uint64_t* third = finder_.may_begin_[2].data();
    for (size_t at = from, size = text_.size(); at + 2 < size; ++at) {
      const uint64_t bits = first[bytes[at]] & second[bytes[at + 1]] & third[bytes[at + 2]];
      if (bits != 0) [[unlikely]] {
        try_anchors(at, bits);
      }
    }
    for (const Pattern& pattern : finder_.patterns_) try_pattern(from, pattern);
    return pause_;
  }

 private:
  void try_anchors(size_t at, uint64_t bits) {
    const std::vector<Anchor>& anchors = finder_.anchors_;
    for (size_t first = 0; first < anchors.size(); first += mask_bits) {
      for (uint64_t left = bits; left != 0; left &= left - 1) {
        const size_t index = first + static_cast<size_t>(std::countr_zero(left));
        if (index < anchors.size() && anchors[index].text[0] == text_[at])
          try_anchor(at, anchors[index]);
      }
    }
  }

  void try_anchor(size_t at, const Anchor& anchor) {
    if (anchor.kind == Anchor::Kind::own || anchor.kind == Anchor::Kind::own_in_base64) {
      try_own(at, anchor);
    } else if (!text_.substr(at).starts_with(anchor.text)) {
      return;
    } else if (anchor.kind == Anchor::Kind::token) {
      try_token(at, at + anchor.text.size(), *anchor.format);
    } else if (anchor.kind == Anchor::Kind::key) {
      try_key(at);
    } else if (anchor.kind == Anchor::Kind::url) {
      try_url(at, text_.substr(at + anchor.text.size()));
    } else {
      try_encoded(at, anchor);
    }
  }

  // What begins at `at` reaches the end of the text, and is secret from `secret_from` if at all.
  void leave_open(size_t at, size_t secret_from) {
    pause_ = {std::min(pause_.settled, secret_from), std::min(pause_.resume, at)};
  }

  void try_own(size_t at, const Anchor& anchor) {
    size_t end = at;
    size_t matched = 0;
    for (size_t breaks = 0; matched < anchor.text.size() && end < text_.size(); ++end) {
      if (text_[end] == anchor.text[matched]) {
        ++matched;
        breaks = 0;
        continue;
      }
      // Base64 is broken into lines, and a terminal puts a carriage return before a line feed.
      const bool may_skip =
          text_[end] == '\r' || (text_[end] == '\n' && anchor.kind == Anchor::Kind::own_in_base64);
      if (!may_skip || ++breaks > 2) return;
    }
    if (matched == anchor.text.size()) {
      visit_({anchor.rule, anchor.what, {text_.substr(at, end - at)}});
    } else {
      leave_open(at, matched >= min_held_of_own ? at : end);
    }
  }

  void try_token(size_t at, size_t start, const TokenFormat& format) {
    if (format.start == TokenFormat::Start::word && ends_in_word(text_.substr(0, at))) return;
    if (format.start == TokenFormat::Start::label) {
      const std::string_view gap = text_.substr(start, max_label_gap);
      const size_t size = std::min(gap.find_first_not_of(" \t\"'\\:=>],"), gap.size());
      if (size == 0) return;
      start += size;
    }
    const size_t size = run_of(format.alphabet, text_.substr(start, format.most));
    const std::string_view after = text_.substr(start + size);
    const bool is_exact = format.least == format.most;
    if (after.empty() && !is_whole_) {
      leave_open(at, start);
      return;
    }
    if (size < format.least || (is_exact && !after.empty() && is_letter_or_digit(after[0]))) return;
    std::string_view body = text_.substr(start, size);
    if (body.ends_with('.')) body.remove_suffix(1);  // That of a sentence.
    if (format.rule == placeholder_rule && is_own(body)) return;
    if (is_token(format, body)) visit_({format.rule, format.what, {body}});
  }

  void try_url(size_t at, std::string_view rest) {
    const UrlLogin login = read_url_login(rest);
    if (login.is_open && !is_whole_) {
      leave_open(at, login.password.empty() ? text_.size() : offset_of(login.password));
      return;
    }
    if (!has_real_password(login)) return;
    // A token there, or one of the task's own values, is found by its own rule.
    bool is_known = false;
    finder_.scan(login.password, [&](const SecretMatch& inner) {
      is_known |= inner.parts.back().end() == login.password.end();
    });
    if (!is_known) visit_({url_password_rule, "a password in a URL", {login.password}});
  }

  void try_pattern(size_t from, const Pattern& pattern) {
    for (size_t at = from; const auto match = pattern.regex.find(text_, at);) {
      visit_({pattern.rule, pattern.what, {match->secret}});
      at = offset_of(match->whole) + match->whole.size();
    }
    if (is_whole_) return;
    // A terminal's escape ends a line here too: a full-screen program writes no other ending.
    const std::string_view recent =
        text_.substr(std::max(from, text_.size() - std::min(text_.size(), max_held_for_pattern)));
    for (size_t at = offset_of(recent) + (recent.find_last_of("\r\n\x1b") + 1); at < text_.size();
         ++at) {
      if (pattern.regex.may_begin(text_.substr(at))) return leave_open(at, at);
    }
  }

  size_t offset_of(std::string_view part) const {
    return static_cast<size_t>(part.data() - text_.data());
  }

  bool is_own(std::string_view text) const {
    return std::ranges::count(finder_.anchors_, text, &Anchor::text) > 0;
  }

  void try_key(size_t at) {
    KeyText key = read_private_key(text_.substr(at));
    if (key.open_from) leave_open(at, at + *key.open_from);
    if (!key.lines.empty()) visit_({private_key_rule, "a private key", std::move(key.lines)});
  }

  // A token or a key that was put into base64 by itself, as Kubernetes keeps them.
  void try_encoded(size_t at, const Anchor& anchor) {
    const std::string_view before = text_.substr(0, at);
    if (is_decoded_ || ends_in_word(before) || before.ends_with('+') || before.ends_with('/'))
      return;
    const std::string_view digits =
        text_.substr(at, run_of(Alphabet::base64, text_.substr(at, max_encoded_size)));
    if (at + digits.size() == text_.size() && !is_whole_) {
      leave_open(at, at + anchor.text.size());
      return;
    }
    const std::string decoded = from_base64(digits).value_or("");
    bool is_reported = false;
    const Visitor report = [&](const SecretMatch& inner) {
      // The task's own are found by their spellings in base64.
      if (inner.rule == own_secret_rule || is_own(inner.parts.front())) is_reported = true;
      if (std::exchange(is_reported, true)) return;
      const std::string what = std::string(inner.what) + " in base64";
      visit_({inner.rule, what, {digits.substr(anchor.text.size())}});
    };
    Pass inner(finder_, decoded, true, report);
    inner.is_decoded_ = true;
    inner.run(0);
  }

  const SecretFinder& finder_;
  std::string_view text_;
  bool is_whole_;
  bool is_decoded_ = false;
  const Visitor& visit_;
  ScanProgress pause_{};
};

SecretFinder::SecretFinder(const OwnSecrets& own, std::span<const SecretPattern> patterns) {
  for (const OwnSecret& secret : own) add_own(secret);
  for (const SecretPattern& pattern : patterns) {
    // A spec with one that does not compile is refused.
    if (Result<SecretRegex> regex = SecretRegex::compile(pattern.regex))
      patterns_.push_back(
          {pattern.name, "a match of the pattern " + pattern.name, std::move(*regex)});
  }
  for (const char* opening : {"://", R"(:\/\/)"}) add({Anchor::Kind::url, opening});
  const auto add_encoded = [&](std::string_view prefix) {
    std::string digits = to_base64(prefix.substr(0, 3));
    if (std::ranges::count(anchors_, digits, &Anchor::text) == 0)
      add({Anchor::Kind::encoded, std::move(digits)});
  };
  for (const std::string_view opening : private_key_openings) {
    add({Anchor::Kind::key, std::string(opening)});
  }
  add_encoded(private_key_openings.front());
  for (const TokenFormat& format : token_formats()) {
    for (const std::string_view prefix : split(format.prefixes, ' ')) {
      add({Anchor::Kind::token, std::string(prefix), &format});
      if (format.start != TokenFormat::Start::label) add_encoded(prefix);
    }
  }
}

void SecretFinder::add_own(const OwnSecret& secret) {
  // Of a placeholder, only the random end: people type the rest.
  const std::string text =
      secret.is_placeholder ? secret.text.substr(secret.text.rfind('-') + 1) : secret.text;
  if (text.size() < min_own_secret_size) return;
  for (std::string& spelling : gateway::spellings_of(text)) {
    const bool is_base64 = spelling != text && spelling.find_first_of("%\\") == std::string::npos;
    add({.kind = is_base64 ? Anchor::Kind::own_in_base64 : Anchor::Kind::own,
         .text = std::move(spelling),
         .rule = secret.is_placeholder ? placeholder_rule : own_secret_rule,
         .what = (secret.is_placeholder ? "the placeholder for " : "the value of ") +
                 secret.variable + (is_base64 ? " in base64" : "")});
  }
}

void SecretFinder::add(Anchor anchor) {
  const uint64_t bit = uint64_t{1} << (anchors_.size() % mask_bits);
  const auto allow = [&](size_t place, char byte) {
    may_begin_.at(place).at(static_cast<uint8_t>(byte)) |= bit;
  };
  for (size_t place = 0; place < may_begin_.size(); ++place) allow(place, anchor.text[place]);
  if (anchor.kind == Anchor::Kind::own_in_base64) {
    for (const char line_break : {'\r', '\n'}) {
      allow(1, line_break);
      allow(2, line_break);
    }
    allow(2, anchor.text[1]);
  }
  anchors_.push_back(std::move(anchor));
}

void SecretFinder::scan(std::string_view text, const Visitor& visit) const {
  Pass(*this, text, true, visit).run(0);
}

SecretFinder::ScanProgress SecretFinder::scan_so_far(std::string_view text, size_t from,
                                                     const Visitor& visit) const {
  return Pass(*this, text, false, visit).run(from);
}

bool is_excusable_secret_rule(std::string_view name) {
  return name == private_key_rule || name == url_password_rule ||
         (name != placeholder_rule &&
          std::ranges::count(token_formats(), name, &TokenFormat::rule) > 0);
}

}  // namespace mayfly::review
