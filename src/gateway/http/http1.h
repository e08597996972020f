// HTTP/1.1 between bytes and messages, with no sockets. Reading is strict: a message whose length
// could be read in two ways is refused.

#pragma once

#include "gateway/http/message.h"

namespace mayfly::gateway {

// Reads one message.
class Http1Reader {
 public:
  enum class Kind { request, response, response_to_head };

  explicit Http1Reader(Kind kind) : kind_(kind) {}

  // Moves what it can from `input` to `message`, until the body is full. `closed` says that the
  // peer has finished cleanly. Interim responses are passed over.
  Result<> read(ByteQueue& input, bool closed, Message& message);

  // After a request for a WebSocket, nothing is read until the server has agreed.
  void switch_protocols() { state_ = State::until_close; }

  // Of a body with a declared length: how much is to come, and that some went past the reader.
  uint64_t left() const { return left_; }
  void skip(uint64_t count);

  bool is_http10() const { return is_http10_; }
  bool keeps_alive() const { return keeps_alive_; }
  bool expects_continue() const { return expects_continue_; }

 private:
  enum class State {
    head,
    sized,
    chunk_size,
    chunk,
    chunk_end,
    trailers,
    until_close,
    paused,
    done
  };

  // Each is false if it needs more input.
  Result<bool> advance(ByteQueue& input, Message& message);
  Result<bool> read_head(ByteQueue& input, Message& message);
  Result<bool> read_chunk_size(ByteQueue& input);
  Result<bool> read_trailers(ByteQueue& input, Message& message);
  Result<size_t> find_empty_line(std::string_view text);
  Result<> choose_framing(Head& head);

  Kind kind_;
  State state_ = State::head;
  uint64_t left_ = 0;
  size_t searched_ = 0;
  bool is_http10_ = false;
  bool keeps_alive_ = false;
  bool expects_continue_ = false;
};

// Writes one message.
class Http1Writer {
 public:
  struct Options {
    bool is_http10 = false;  // The peer knows no chunks, so only a close can end such a body.
    bool closes = false;
    bool omits_body = false;  // In the answer to HEAD.
  };

  void write_head(const Head& head, Options options, ByteQueue& output);

  // Until `output` is full. True once the message is complete, which it is not while more follows
  // by a splice pipe.
  Result<bool> write_body(Message& message, ByteQueue& output, bool more_follows = false);

  // Counts bytes of a body with a declared length that went past the writer.
  void skip(uint64_t count) { left_ -= count; }

 private:
  enum class Framing { none, sized, chunked, until_close };

  Framing framing_ = Framing::none;
  uint64_t left_ = 0;
  bool complete_ = false;
};

}  // namespace mayfly::gateway
