// The four kinds of HTTP connection. Each is an actor that turns a socket into streams.

#pragma once

#include <functional>

#include "gateway/http/dial.h"
#include "gateway/http/stream.h"

namespace mayfly::gateway {

// What a connection from the task does with what it reads.
struct RequestCallbacks {
  std::function<void(StreamEnd)> on_request;  // Given the answering end, once the head is there.
  std::function<void()> on_malformed;
};

void start_http1_server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks);
void start_http2_server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks);

// A connection that can take a request.
class ClientConnection {
 public:
  virtual ~ClientConnection() = default;

  // Takes the stream, unless it cannot carry it now. A request that may not be repeated is better
  // off on a new connection than on one that the server may be about to close.
  virtual bool adopt(StreamEnd& stream, bool repeatable) = 0;
};

// Where a client connection announces that it can take a request.
class ConnectionRegistry {
 public:
  virtual ~ConnectionRegistry() = default;

  // A connection must withdraw before it is destroyed.
  virtual void offer(const Route& route, ClientConnection& connection) = 0;
  virtual void withdraw(const Route& route, ClientConnection& connection) = 0;
};

// A connection to a server is closed after this long without a request.
constexpr Duration idle_limit = std::chrono::seconds(30);

// No common server closes an idle connection sooner than this.
constexpr Duration safe_reuse_time = std::chrono::milliseconds(1500);

void start_http1_client(EventLoop& loop, ConnectionRegistry& pool, const Route& route,
                        SocketPtr socket, StreamEnd first);
void start_http2_client(EventLoop& loop, ConnectionRegistry& pool, const Route& route,
                        SocketPtr socket, StreamEnd first);

}  // namespace mayfly::gateway
