// Overwrites secrets with asterisks in text that arrives in pieces. Sizes do not change, so the
// lengths that a protocol has already announced stay true.

#pragma once

#include <string>
#include <string_view>

#include "gateway/io/byte_queue.h"
#include "os/text.h"

namespace mayfly::gateway {

// The forms in which a server may repeat a value: as it is, percent-encoded, escaped in JSON, and
// anywhere inside base64.
Strings spellings_of(std::string_view value);

class Scrubber {
 public:
  explicit Scrubber(Strings patterns) : patterns_(std::move(patterns)) {}

  // Holds back only an ending that may turn out to begin a pattern, so that an event in a stream is
  // not kept waiting for the next.
  void pass(std::string_view piece, ByteQueue& output);

  // Releases what was held back, at the end of a message.
  void finish(ByteQueue& output);

  // For a text that is whole.
  void scrub(std::string& text) const;

 private:
  void mask(std::string_view text, std::string& copy) const;

  Strings patterns_;
  std::string held_;         // As it came.
  std::string held_masked_;  // The same bytes, as they will leave.
};

}  // namespace mayfly::gateway
