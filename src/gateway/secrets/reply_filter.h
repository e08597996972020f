// Keeps secrets out of one reply: its head, its body and its trailers. The body is read as its
// receiver will read it, so compression is undone and a WebSocket's frames are joined. A reply that
// cannot be read in this way is refused.

#pragma once

#include <memory>

#include "gateway/http/message.h"
#include "gateway/secrets/scrubber.h"

namespace mayfly::gateway {

// Changes a request so that it invites no compression.
void ask_for_plain_reply(Head& request);

class ReplyFilter {
 public:
  // Scrubs `head`, and makes it describe the body that will come out.
  static Result<std::unique_ptr<ReplyFilter>> open(Strings patterns, Head& head);

  explicit ReplyFilter(Strings patterns) : scrubber_(std::move(patterns)) {}
  virtual ~ReplyFilter() = default;

  // Moves what it can from `from` to `to`, until the body of `to` is full or it has ended.
  Result<> pass(Message& from, Message& to);

 protected:
  // Takes some of `input`. False if nothing can be done until more comes.
  virtual Result<bool> advance(ByteQueue& input, ByteQueue& output);

  // Whether the body may end here.
  virtual bool is_whole() const { return true; }

  Scrubber& scrubber() { return scrubber_; }

 private:
  void scrub(Fields& fields) const;

  Scrubber scrubber_;
};

}  // namespace mayfly::gateway
