#include "os/terminal_filter.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "os/terminal.h"
#include "os/text.h"

namespace mayfly::os {
namespace {

constexpr char bell = '\a';
constexpr char cancel = '\x18';  // Also what starts a ZMODEM transfer.
constexpr char substitute = '\x1a';
constexpr char escape = '\x1b';
constexpr char utf8_c1_lead = '\xc2';
constexpr char c1_terminator = '\x9c';

// What follows ESC to begin a control string: OSC, DCS, APC, PM and SOS.
constexpr std::string_view introducers = "]P_^X";

constexpr size_t max_header_size = 256;
constexpr size_t max_held_size = size_t{1} << 20;  // With the controls that a terminal passes over.

// Titles, colours, the directory, links, notifications, the pointer, text size and prompt marks.
constexpr std::array screen_commands{
    0,  1,  2,  4,   5,   7,   8,   9,   10,  11,  12,  13,  14,  15,  16,  17,  18,  19, 21,
    22, 66, 99, 104, 105, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 133, 633, 777};

// The clipboard (52, and kitty's 5522), kitty's file transfer, and iTerm2's, which has both.
constexpr std::array transfer_commands{52, 1337, 5113, 5522};

// Each of these says whether a string with this header passes, or nothing if it is too soon to say.
using FilterDecision = std::optional<bool>;

FilterDecision rule_on_command(std::string_view header, bool is_strict) {
  const size_t end = header.find_first_not_of("0123456789");
  if (end == std::string_view::npos) return std::nullopt;
  const int number = parse_integer<int>(header.substr(0, end)).value_or(-1);
  if (is_strict) return std::ranges::count(screen_commands, number) > 0;
  return header[end] != ';' || std::ranges::count(transfer_commands, number) == 0;
}

// Sixel pictures and queries end their header in "q". Other kinds include the strings that tmux
// and screen pass on to the terminal around them, and kitty's remote control.
FilterDecision rule_on_device_string(std::string_view header, bool is_strict) {
  if (is_strict) {
    const size_t end = header.find_first_not_of("0123456789;$+=");
    if (end == std::string_view::npos) return std::nullopt;
    return header[end] == 'q' || (header[end] == 's' && header.starts_with('='));
  }
  for (const std::string_view harmful : {"tmux;", "@kitty"}) {
    if (harmful.starts_with(header))
      return harmful == header ? FilterDecision(false) : std::nullopt;
  }
  return true;
}

// Kitty's pictures pass, unless the terminal is to read them from a file.
FilterDecision rule_on_application_string(std::string_view header) {
  if (!header.starts_with('G')) return false;
  if (!header.ends_with(';') && !header.ends_with(escape)) return std::nullopt;
  return std::ranges::none_of(split(header.substr(1), ','), [](std::string_view setting) {
    return setting.starts_with("t=") && !setting.starts_with("t=d");
  });
}

FilterDecision rule_on(std::string_view header, bool is_strict) {
  const std::string_view rest = header.substr(1);
  if (header.front() == ']') return rule_on_command(rest, is_strict);
  if (header.front() == 'P') return rule_on_device_string(rest, is_strict);
  if (!is_strict) return true;
  return header.front() == '_' ? rule_on_application_string(rest) : false;
}

// The character that follows ESC in the 7-bit form of `c`, if `c` begins a control string.
std::optional<char> introducer_for_c1(char c) {
  const char introducer = static_cast<char>(static_cast<unsigned char>(c) - 0x40);
  if (introducers.find(introducer) == std::string_view::npos) return std::nullopt;
  return introducer;
}

bool ends_a_string(char c) {
  return c == bell || c == cancel || c == substitute || c == escape;
}

// Inside a sequence, a terminal carries these out or ignores them, and the sequence goes on.
bool is_passed_over(char c) {
  return (static_cast<unsigned char>(c) < ' ' && c != cancel && c != substitute && c != escape) ||
         c == '\x7f';
}

}  // namespace

TerminalFilter::Destination TerminalFilter::destination_of(int fd) {
  if (is_terminal(fd)) return Destination::terminal;
  struct stat status{};
  const bool is_pipe = ::fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
  constexpr std::array standard{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  return is_pipe && std::ranges::any_of(standard, is_terminal) ? Destination::pipe
                                                               : Destination::elsewhere;
}

std::string TerminalFilter::pass(std::string_view bytes) {
  if (destination_ == Destination::elsewhere) return std::string(bytes);
  for (const char c : bytes) take(c);
  return std::exchange(output_, {});
}

// Another stream to the same terminal could complete what this one has begun.
std::string TerminalFilter::finish() {
  state_ = State::text;
  std::string rest = std::exchange(held_, {});
  return destination_ == Destination::terminal ? "" : rest;
}

void TerminalFilter::take(char c) {
  switch (state_) {
    case State::text: in_text(c); break;
    case State::escape: after_escape(c); break;
    case State::utf8_c1: after_utf8_lead(c); break;
    case State::header: in_header(c); break;
    case State::dropping:
    case State::terminator: in_dropped_string(c); break;
  }
  if (held_.size() > max_held_size) drop();
}

// An 8-bit introducer is more often text in the wrong encoding than a sequence, so a terminal loses
// only that character.
void TerminalFilter::in_text(char c) {
  const bool is_strict = destination_ == Destination::terminal;
  const int leading_ones = std::countl_one(static_cast<unsigned char>(c));
  const bool continues_character = leading_ones == 1 && utf8_remaining_ > 0;
  utf8_remaining_ = continues_character ? utf8_remaining_ - 1 : leading_ones - 1;
  if (c == escape) {
    hold(c, State::escape);
  } else if (c == utf8_c1_lead) {
    hold(c, State::utf8_c1);
  } else if (!is_strict || continues_character || (c != cancel && !introducer_for_c1(c))) {
    output_ += c;
    is_unfinished_ = false;
  } else {
    omit();
  }
}

void TerminalFilter::after_escape(char c) {
  const bool is_ascii = static_cast<unsigned char>(c) < 0x80;
  if (is_passed_over(c)) {
    held_ += c;
  } else if (introducers.find(c) != std::string_view::npos) {
    held_ += c;
    begin_string(c);
  } else {
    // An ESC that begins nothing is left out, or the terminal could join it to later text.
    const bool is_void = c == escape || c == cancel || !is_ascii;
    if (is_void && destination_ == Destination::terminal) omit();
    release();
    in_text(c);
  }
}

void TerminalFilter::after_utf8_lead(char c) {
  const std::optional<char> introducer = introducer_for_c1(c);
  if (destination_ == Destination::terminal) {
    if (introducer || std::countl_one(static_cast<unsigned char>(c)) != 1) {
      omit();
      utf8_remaining_ = 0;
    }
  } else if (introducer) {
    held_ += c;
    begin_string(*introducer);
    return;
  }
  release();
  in_text(c);
}

void TerminalFilter::in_header(char c) {
  if (is_passed_over(c) && c != bell) {
    held_ += c;
    return;
  }
  header_ += c;
  FilterDecision passes = rule_on(header_, destination_ == Destination::terminal);
  // What is held is released as it is, so it must not have an 8-bit introducer in it.
  const bool is_ascii = static_cast<unsigned char>(c) < 0x80;
  if (!passes && (ends_a_string(c) || !is_ascii || header_.size() > max_header_size)) {
    passes = false;
  }
  if (!passes) {
    held_ += c;
    return;
  }
  *passes ? release() : drop();
  take(c);
}

void TerminalFilter::in_dropped_string(char c) {
  const bool is_after_escape = state_ == State::terminator;
  if (is_after_escape && c != '\\') {
    hold(escape, State::escape);
    after_escape(c);
  } else if (c == escape) {
    state_ = State::terminator;
  } else if (is_after_escape || ends_a_string(c) || c == c1_terminator) {
    state_ = State::text;
  }
}

void TerminalFilter::hold(char c, State state) {
  held_ += c;
  state_ = state;
}

void TerminalFilter::begin_string(char introducer) {
  header_ = introducer;
  state_ = State::header;
}

void TerminalFilter::release() {
  is_unfinished_ |= !held_.empty();
  output_ += std::exchange(held_, {});
  state_ = State::text;
}

// What is left out would have cut short the sequence before it, so a terminator takes its place.
// Otherwise the text on both sides could join into another sequence.
void TerminalFilter::omit() {
  if (std::exchange(is_unfinished_, false)) output_ += "\x1b\\";
  held_.clear();
}

void TerminalFilter::drop() {
  omit();
  state_ = State::dropping;
}

}  // namespace mayfly::os
