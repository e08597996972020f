// As much HTTP as the drill's own programs need to talk to each other: one message each way on a
// connection, of at most 1 MiB.

#pragma once

#include <string>

#include "gateway/http/http1.h"
#include "os/fd.h"

namespace mayfly::drill {

struct WebMessage {
  gateway::Head head;
  std::string body;
  std::string raw;  // Every byte, as it came.
};

Result<WebMessage> receive(int socket, gateway::Http1Reader::Kind kind);

Result<> send_reply(int socket, std::string_view body);

// A POST if there is a body. `url` is http:// with a name under .test, or with 127.0.0.1: nothing
// else is dialled. A status other than 200 is a failure.
Result<std::string> fetch(std::string_view url, std::string_view bearer, std::string_view body);

}  // namespace mayfly::drill
