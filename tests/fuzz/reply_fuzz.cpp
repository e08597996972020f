// The first byte chooses a kind of reply and a size of piece. In a plain or a compressed body the
// secret never comes through; what a WebSocket's filter writes, it can read again.

#include "fuzzing.h"
#include "gateway/secrets/reply_filter.h"

using namespace mayfly::gateway;

namespace {

constexpr std::string_view secret = "abab";

std::optional<std::string> filtered(Head head, std::string_view body, size_t piece) {
  const auto filter = ReplyFilter::open({std::string(secret)}, head).value();
  Message from;
  Message to;
  for (size_t at = 0; at < body.size(); at += piece) {
    from.body.append(body.substr(at, piece));
    from.ended = at + piece >= body.size();
    if (!filter->pass(from, to)) return std::nullopt;
  }
  if (!to.ended) return std::nullopt;
  return std::string(to.body.view());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size < 2) return 0;
  const unsigned kind = data[0] % 4U;
  Head head{.has_body = kind != 3, .websocket = kind == 3};
  if (kind == 1) head.fields = {{"content-encoding", "gzip"}};
  if (kind == 2) head.fields = {{"content-type", "application/grpc"}};
  const auto output = filtered(head, text_of(data + 1, size - 1), 1 + (data[0] / 4U));
  if (!output) return 0;
  if (kind < 2) require(output->find(secret) == std::string::npos);
  if (kind % 2 == 0) require(output->size() == size - 1);
  if (kind == 3) require(filtered(head, *output, output->size()).has_value());
  return 0;
}
