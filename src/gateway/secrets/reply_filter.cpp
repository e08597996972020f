#include "gateway/secrets/reply_filter.h"

#include <array>

#define ZLIB_CONST
#include <zlib.h>

#include "gateway/io/byte_reader.h"

namespace mayfly::gateway {
namespace {

Failure unreadable(const std::string& why) {
  return fail(ErrorCode::gateway_unreadable, "the reply cannot be searched for secrets: " + why);
}

bool has_grpc_frames(const Head& head) {
  const std::string_view type = value_of(head.fields, "content-type");
  return type.starts_with("application/grpc") && !type.starts_with("application/grpc-web-text");
}

class InflatingFilter final : public ReplyFilter {
 public:
  explicit InflatingFilter(Strings patterns) : ReplyFilter(std::move(patterns)) {
    constexpr int gzip_or_zlib = 32;
    inflateInit2(&stream_, MAX_WBITS + gzip_or_zlib);  // A failure shows at the first inflate.
  }
  ~InflatingFilter() override { ::inflateEnd(&stream_); }

 private:
  Result<bool> advance(ByteQueue& input, ByteQueue& output) override {
    if (input.empty() && whole_) return false;
    std::array<char, buffer_limit> piece;
    stream_.next_in = reinterpret_cast<const Bytef*>(input.view().data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_.avail_out = piece.size();
    const int outcome = ::inflate(&stream_, Z_SYNC_FLUSH);
    if (outcome == Z_BUF_ERROR) return false;
    if (outcome != Z_OK && outcome != Z_STREAM_END) return unreadable("its compression is faulty");
    input.consume(input.size() - stream_.avail_in);
    scrubber().pass({piece.data(), piece.size() - stream_.avail_out}, output);
    whole_ = outcome == Z_STREAM_END;
    if (whole_) ::inflateReset(&stream_);  // Another member may follow.
    return true;
  }

  bool is_whole() const override { return whole_; }

  z_stream stream_{};
  bool whole_ = true;
};

// Releases each message at its end: the peer may say nothing more until it is answered.
class GrpcFilter final : public ReplyFilter {
 public:
  using ReplyFilter::ReplyFilter;

 private:
  static constexpr size_t prefix_size = 5;

  Result<bool> advance(ByteQueue& input, ByteQueue& output) override {
    if (left_ == 0) {
      ByteReader prefix(input.view());
      const bool compressed = (prefix.number(1) & 1U) != 0;
      const uint64_t size = prefix.number(4);
      if (!prefix.ok()) return false;
      if (compressed) return unreadable("a gRPC message is compressed");
      left_ = prefix_size + size;
    }
    const std::string_view piece = input.view().substr(0, left_);
    scrubber().pass(piece, output);
    input.consume(piece.size());
    left_ -= piece.size();
    if (left_ == 0) scrubber().finish(output);
    return !piece.empty();
  }

  uint64_t left_ = 0;
};

// Scrubs each message across its fragments. Fragments may leave with other sizes than they came
// with, which RFC 6455 lets an intermediary do when no extension is in use.
class WebSocketFilter final : public ReplyFilter {
 public:
  using ReplyFilter::ReplyFilter;

 private:
  static constexpr uint8_t final_bit = 0x80;
  static constexpr uint8_t extension_bits = 0x70;
  static constexpr uint8_t opcode_bits = 0x0f;
  static constexpr uint8_t control_bit = 0x08;
  static constexpr uint8_t size_in_2_bytes = 126;
  static constexpr uint8_t size_in_8_bytes = 127;

  static void write_frame(unsigned first_byte, std::string_view payload, ByteQueue& output) {
    output.append(big_endian(first_byte, 1));
    if (payload.size() < size_in_2_bytes) {
      output.append(big_endian(payload.size(), 1));
    } else if (payload.size() <= UINT16_MAX) {
      output.append(big_endian(size_in_2_bytes, 1) + big_endian(payload.size(), 2));
    } else {
      output.append(big_endian(size_in_8_bytes, 1) + big_endian(payload.size(), 8));
    }
    output.append(payload);
  }

  Result<bool> advance(ByteQueue& input, ByteQueue& output) override {
    if (left_ == 0) return begin_frame(input, output);
    if (input.empty()) return false;
    pass_payload(input, output);
    return true;
  }

  Result<bool> begin_frame(ByteQueue& input, ByteQueue& output) {
    ByteReader frame(input.view());
    const auto first = static_cast<uint8_t>(frame.number(1));
    uint64_t size = frame.number(1);
    if ((first & extension_bits) != 0 || size > size_in_8_bytes) {
      return unreadable("a WebSocket frame is compressed or masked");
    }
    const bool control = (first & control_bit) != 0;
    if (control && size >= size_in_2_bytes) return unreadable("a WebSocket frame is malformed");
    if (size >= size_in_2_bytes) size = frame.number(size == size_in_2_bytes ? 2 : 8);
    std::string control_payload(frame.bytes(control ? size : 0));
    if (!frame.ok()) return false;
    input.consume(input.size() - frame.left());
    if (control) {
      scrubber().scrub(control_payload);
      write_frame(first, control_payload, output);
      return true;
    }
    if ((first & opcode_bits) != 0) opcode_ = first & opcode_bits;
    is_last_ = (first & final_bit) != 0;
    left_ = size;
    pass_payload(input, output);
    return true;
  }

  void pass_payload(ByteQueue& input, ByteQueue& output) {
    const std::string_view piece = input.view().substr(0, left_);
    scrubber().pass(piece, payload_);
    input.consume(piece.size());
    left_ -= piece.size();
    if (left_ > 0 && !payload_.full()) return;
    const bool ends_message = left_ == 0 && is_last_;
    if (ends_message) scrubber().finish(payload_);
    write_frame(std::exchange(opcode_, 0) | (ends_message ? final_bit : 0U), payload_.view(),
                output);
    payload_.clear();
  }

  bool is_whole() const override { return left_ == 0 && is_last_; }

  ByteQueue payload_;
  uint64_t left_ = 0;
  unsigned opcode_ = 0;  // Zero, for a continuation, once a message's first fragment has left.
  bool is_last_ = true;
};

}  // namespace

void ask_for_plain_reply(Head& request) {
  for (const char* name : {"accept-encoding", "grpc-accept-encoding", "sec-websocket-extensions"}) {
    remove_field(request.fields, name);
  }
  request.fields.push_back(
      {has_grpc_frames(request) ? "grpc-accept-encoding" : "Accept-Encoding", "identity"});
}

Result<std::unique_ptr<ReplyFilter>> ReplyFilter::open(Strings patterns, Head& head) {
  Strings codings = items_of(head.fields, "content-encoding");
  std::erase(codings, "identity");
  std::unique_ptr<ReplyFilter> filter;
  if (head.websocket) {
    filter = std::make_unique<WebSocketFilter>(std::move(patterns));
  } else if (codings.empty() || !head.has_body) {
    filter = has_grpc_frames(head) ? std::make_unique<GrpcFilter>(std::move(patterns))
                                   : std::make_unique<ReplyFilter>(std::move(patterns));
  } else if (const std::string coding = joined(codings, ",");
             coding == "gzip" || coding == "x-gzip" || coding == "deflate") {
    filter = std::make_unique<InflatingFilter>(std::move(patterns));
    remove_field(head.fields, "content-encoding");
    head.length.reset();
  } else {
    return unreadable("it has a Content-Encoding other than gzip or deflate, unasked");
  }
  filter->scrub(head.fields);
  filter->scrubber_.scrub(head.reason);
  return filter;
}

Result<> ReplyFilter::pass(Message& from, Message& to) {
  while (!to.body.full()) {
    if (TRY(advance(from.body, to.body))) continue;
    if (!from.ended) break;
    if (!from.body.empty() || !is_whole()) return unreadable("it is cut short");
    scrubber_.finish(to.body);
    scrub(from.trailers);
    to.trailers = std::move(from.trailers);
    to.ended = true;
    break;
  }
  return {};
}

Result<bool> ReplyFilter::advance(ByteQueue& input, ByteQueue& output) {
  if (input.empty()) return false;
  scrubber_.pass(input.view(), output);
  input.clear();
  return true;
}

void ReplyFilter::scrub(Fields& fields) const {
  for (Field& field : fields) {
    scrubber_.scrub(field.name);
    scrubber_.scrub(field.value);
  }
}

}  // namespace mayfly::gateway
