// What differs between HTTP/2 from the task and HTTP/2 to a server.

#include "gateway/http/connections.h"
#include "gateway/http/http2.h"

namespace mayfly::gateway {
namespace {

class Http2Server final : public Http2Connection {
 public:
  Http2Server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks)
      : Http2Connection(loop, std::move(socket), Role::server), callbacks_(std::move(callbacks)) {}

 private:
  void on_head(Entry& entry) override {
    auto [asking, answering] = StreamEnd::make();
    asking.request().head = std::move(entry.head);
    asking.set_owner(waker());
    entry.stream = std::move(asking);
    callbacks_.on_request(std::move(answering));
  }

  void on_malformed() override { callbacks_.on_malformed(); }

  RequestCallbacks callbacks_;
};

class Http2Client final : public Http2Connection, ClientConnection {
 public:
  Http2Client(EventLoop& loop, ConnectionRegistry& pool, Route route, SocketPtr socket,
              StreamEnd first)
      : Http2Connection(loop, std::move(socket), Role::client),
        pool_(pool),
        route_(std::move(route)) {
    send(first);
    pool_.offer(route_, *this);
  }
  ~Http2Client() override { pool_.withdraw(route_, *this); }

  StepResult step() override {
    if (!entries().empty()) last_busy_ = now();
    if (Http2Connection::step() == StepResult::done || now() >= last_busy_ + idle_limit)
      return StepResult::done;
    if (entries().empty()) wake_at(last_busy_ + idle_limit);
    return StepResult::wait;
  }

 private:
  void on_head(Entry& entry) override {
    entry.stream.failure().stale = false;
    entry.stream.response().head = std::move(entry.head);
  }

  // A server announces a close here, and says which requests it took, so any request may use an
  // old connection.
  bool adopt(StreamEnd& stream, bool /*repeatable*/) override {
    const uint32_t allowed =
        ::nghttp2_session_get_remote_settings(session(), NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
    if (socket().hung_up || entries().size() >= std::min(allowed, max_streams) ||
        ::nghttp2_session_check_request_allowed(session()) == 0) {
      return false;
    }
    stream.failure().stale = true;
    send(stream);
    return true;
  }

  void send(StreamEnd& stream) {
    Entry entry{.stream = std::move(stream)};
    entry.stream.set_owner(waker());
    const int32_t id = send_head(-1, entry, route_.has_tls() ? "https" : "http");
    entry.stream.failure().reached = id > 0;
    entry.stream.failure().lacked_certificate = socket().was_asked_for_certificate();
    if (id > 0) entries().emplace(id, std::move(entry));
    waker().wake();
  }

  ConnectionRegistry& pool_;
  Route route_;
  Time last_busy_ = now();
};

}  // namespace

void start_http2_server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks) {
  loop.start<Http2Server>(loop, std::move(socket), std::move(callbacks));
}

void start_http2_client(EventLoop& loop, ConnectionRegistry& pool, const Route& route,
                        SocketPtr socket, StreamEnd first) {
  loop.start<Http2Client>(loop, pool, route, std::move(socket), std::move(first));
}

}  // namespace mayfly::gateway
