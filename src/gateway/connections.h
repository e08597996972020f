// The four kinds of HTTP connection. Each is an actor that turns a socket into streams.

#pragma once

#include <functional>

#include "gateway/pool.h"

namespace mayfly::gateway {

// What a connection from the task does with what it reads.
struct Reception {
  std::function<void(StreamEnd)> on_request;  // Given the answering end, once the head is there.
  std::function<void()> on_malformed;
};

void start_http1_server(Loop& loop, SocketPtr socket, Reception reception);
void start_http2_server(Loop& loop, SocketPtr socket, Reception reception);

// A connection to a server is closed after this long without a request.
constexpr Duration idle_limit = std::chrono::seconds(30);

// No common server closes an idle connection sooner than this.
constexpr Duration surely_open = std::chrono::milliseconds(1500);

void start_http1_client(Loop& loop, Pool& pool, const Route& route, SocketPtr socket,
                        StreamEnd first);
void start_http2_client(Loop& loop, Pool& pool, const Route& route, SocketPtr socket,
                        StreamEnd first);

}  // namespace mayfly::gateway
