// Any bytes may follow HTTP/2's preface. A request that passes the policy is one request, and the
// same one, when it is written for a server that speaks HTTP/1.1.

#include <sys/socket.h>

#include "fuzzing.h"
#include "gateway/http/connections.h"
#include "gateway/http/http1.h"
#include "gateway/policy.h"

using namespace mayfly;
using namespace mayfly::gateway;

namespace {

void check(Message& request) {
  const AllowRules rules{{.host = "a.org"}};
  if (check_request(*Target::of({"a.org", 80}, rules, {}), *request.head).rule == nullptr) return;
  const std::string body(request.body.view());
  Http1Writer writer;
  ByteQueue bytes;
  writer.write_head(*request.head, {}, bytes);
  if (!writer.write_body(request, bytes).value_or(false)) return;
  Message again;
  if (!Http1Reader(Http1Reader::Kind::request).read(bytes, true, again)) return;
  require(again.ended && bytes.empty() && again.head->target == request.head->target &&
          again.body.view() == body && again.head->fields.size() == request.head->fields.size());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 4096) return 0;
  const auto loop = EventLoop::create().value();
  os::FdPair ends = os::make_socket_pair().value();
  require(os::set_nonblocking(ends.first.get()).has_value());
  ::shutdown(ends.second.get(), SHUT_RDWR);
  auto socket = std::make_unique<Socket>(*loop, std::move(ends.first), Waker{});
  socket->input.append("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
  socket->input.append(text_of(data, size));

  std::vector<StreamEnd> requests;
  start_http2_server(*loop, std::move(socket),
                     {[&](StreamEnd stream) { requests.push_back(std::move(stream)); }, [] {}});
  require(loop->run().has_value());
  for (const StreamEnd& stream : requests) check(stream.request());
  return 0;
}
