// Overwrites secrets with asterisks in text that arrives in pieces. Sizes do not change, so the
// lengths that a protocol has already announced stay true.

#pragma once

#include <string>
#include <string_view>

#include "gateway/bytes.h"
#include "os/text.h"

namespace mayfly::gateway {

// The forms in which a server may repeat a value: as it is, percent-encoded, escaped in JSON, and
// anywhere inside base64.
Strings spellings_of(std::string_view value);

class Scrubber {
 public:
  explicit Scrubber(Strings needles) : needles_(std::move(needles)) {}

  // Holds back only an ending that may turn out to begin a needle, so that an event in a stream is
  // not kept waiting for the next.
  void pass(std::string_view piece, Bytes& output);

  // Releases what was held back, at the end of a message.
  void finish(Bytes& output);

  // For a text that is whole.
  void scrub(std::string& text) const;

 private:
  void mask(std::string_view text, std::string& copy) const;

  Strings needles_;
  std::string held_;         // As it came.
  std::string held_masked_;  // The same bytes, as they will leave.
};

}  // namespace mayfly::gateway
