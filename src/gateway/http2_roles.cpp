// What differs between HTTP/2 from the task and HTTP/2 to a server.

#include "gateway/connections.h"
#include "gateway/http2.h"

namespace mayfly::gateway {
namespace {

class Http2Server final : public Http2Connection {
 public:
  Http2Server(Loop& loop, SocketPtr socket, Reception reception)
      : Http2Connection(loop, std::move(socket), Role::server), reception_(std::move(reception)) {}

 private:
  void on_head(Entry& entry) override {
    auto [asking, answering] = StreamEnd::make();
    asking.request().head = std::move(entry.head);
    asking.set_owner(waker());
    entry.stream = std::move(asking);
    reception_.on_request(std::move(answering));
  }

  void on_malformed() override { reception_.on_malformed(); }

  Reception reception_;
};

class Http2Client final : public Http2Connection, Carrier {
 public:
  Http2Client(Loop& loop, Pool& pool, Route route, SocketPtr socket, StreamEnd first)
      : Http2Connection(loop, std::move(socket), Role::client),
        pool_(pool),
        route_(std::move(route)) {
    send(first);
    pool_.offer(route_, *this);
  }
  ~Http2Client() override { pool_.withdraw(route_, *this); }

  Step step() override {
    if (!entries().empty()) last_busy_ = now();
    if (Http2Connection::step() == Step::done || now() >= last_busy_ + idle_limit)
      return Step::done;
    if (entries().empty()) wake_at(last_busy_ + idle_limit);
    return Step::wait;
  }

 private:
  void on_head(Entry& entry) override {
    entry.stream.breakage().stale = false;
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
    stream.breakage().stale = true;
    send(stream);
    return true;
  }

  void send(StreamEnd& stream) {
    Entry entry{.stream = std::move(stream)};
    entry.stream.set_owner(waker());
    const int32_t id = send_head(-1, entry, route_.has_tls() ? "https" : "http");
    entry.stream.breakage().reached = id > 0;
    entry.stream.breakage().lacked_certificate = socket().was_asked_for_certificate();
    if (id > 0) entries().emplace(id, std::move(entry));
    waker().wake();
  }

  Pool& pool_;
  Route route_;
  Time last_busy_ = now();
};

}  // namespace

void start_http2_server(Loop& loop, SocketPtr socket, Reception reception) {
  loop.start<Http2Server>(loop, std::move(socket), std::move(reception));
}

void start_http2_client(Loop& loop, Pool& pool, const Route& route, SocketPtr socket,
                        StreamEnd first) {
  loop.start<Http2Client>(loop, pool, route, std::move(socket), std::move(first));
}

}  // namespace mayfly::gateway
