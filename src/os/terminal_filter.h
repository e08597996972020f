// Keeps a task's output from using the terminal's clipboard or transferring files through it. All
// other bytes pass unchanged, however the stream is cut into pieces.

#pragma once

#include <string>
#include <string_view>

namespace mayfly::os {

class TerminalFilter {
 public:
  enum class Destination {
    // Of control strings, only those that draw or ask about the screen pass.
    terminal,
    // A pipe, whose reader may print to the terminal, as tee does, or may expect binary data. Only
    // the sequences that are known to do harm are dropped, which such data all but never holds.
    pipe,
    // Nothing is dropped.
    elsewhere,
  };

  // A pipe counts only while one of this process's standard streams is a terminal.
  static Destination destination_of(int fd);

  explicit TerminalFilter(Destination destination = Destination::elsewhere)
      : destination_(destination) {}

  // What may be written now. The start of a sequence is held back until its kind is known.
  std::string pass(std::string_view bytes);

  // What is still to be written once the stream has ended.
  std::string finish();

 private:
  enum class State {
    text,
    escape,      // After ESC.
    utf8_c1,     // After 0xc2, with which UTF-8 begins each 8-bit control.
    header,      // In a control string whose kind is not known yet.
    dropping,    // In a control string that does not pass.
    terminator,  // After an ESC in such a string.
  };

  void in_text(char c);
  void after_escape(char c);
  void after_utf8_lead(char c);
  void in_header(char c);
  void in_dropped_string(char c);
  void take(char c);
  void hold(char c, State state);
  void begin_string(char introducer);
  void release();
  void omit();
  void drop();

  Destination destination_;
  State state_ = State::text;
  std::string output_;
  std::string held_;
  std::string header_;          // The string's 7-bit introducer, and what follows it but controls.
  int utf8_remaining_ = 0;      // Bytes of the character that is being written.
  bool is_unfinished_ = false;  // What was written last may be the start of a sequence.
};

}  // namespace mayfly::os
