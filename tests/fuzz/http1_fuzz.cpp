// No smuggling: a message that is accepted leaves as exactly one message, and the same one.

#include "fuzzing.h"
#include "gateway/http/http1.h"
#include "gateway/policy.h"

using namespace mayfly;
using namespace mayfly::gateway;

namespace {

// `left` is what follows the message.
std::optional<Message> read(Http1Reader::Kind kind, std::string_view text, size_t piece,
                            ByteQueue& left) {
  Http1Reader reader(kind);
  Message message;
  for (size_t at = 0; at < text.size(); at += piece) {
    left.append(text.substr(at, piece));
    if (!reader.read(left, at + piece >= text.size(), message)) return std::nullopt;
  }
  if (!message.ended) return std::nullopt;
  return message;
}

void check(Http1Reader::Kind kind, std::string_view text) {
  ByteQueue left;
  ByteQueue left_of_pieces;
  std::optional<Message> first = read(kind, text, text.size(), left);
  const std::optional<Message> in_pieces = read(kind, text, 3, left_of_pieces);
  require(first.has_value() == in_pieces.has_value());
  if (!first) return;
  require(first->head == in_pieces->head && left.view() == left_of_pieces.view());

  if (kind == Http1Reader::Kind::request) {
    const AllowRules rules{{.host = "a.org", .paths = {"/v1/**"}}};
    if (check_request(*Target::of({"a.org", 80}, rules, {}), *first->head).rule == nullptr) return;
    require(first->head->target.find("/../") >= first->head->target.find('?'));
  }
  Http1Writer writer;
  ByteQueue output;
  writer.write_head(*first->head, {}, output);
  require(writer.write_body(*first, output).value_or(false));
  left.clear();
  const std::optional<Message> second = read(kind, output.view(), output.size(), left);
  require(second && left.empty() && second->body.view() == in_pieces->body.view());
  require(second->head->target == first->head->target &&
          second->head->status == first->head->status &&
          second->head->fields.size() == first->head->fields.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0 || size > 4096) return 0;
  check(Http1Reader::Kind::request, text_of(data, size));
  check(Http1Reader::Kind::response, text_of(data, size));
  return 0;
}
