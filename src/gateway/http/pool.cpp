#include "gateway/http/pool.h"

namespace mayfly::gateway {

// Dials for one request. While the server may turn out to speak HTTP/2, it takes further requests
// too, so that a burst of them shares one connection.
class ConnectionPool::Connector final : public Actor, ClientConnection {
 public:
  Connector(ConnectionPool& pool, const Route& route, StreamEnd first, bool gathers)
      : Actor(pool.dial_context_.loop),
        pool_(pool),
        route_(route),
        dial_(pool.dial_context_, route, *this) {
    adopt(first, false);
    if (gathers) pool_.offer(route_, *this);
  }
  ~Connector() override { pool_.withdraw(route_, *this); }

  StepResult step() override {
    std::erase_if(streams_, [](const StreamEnd& stream) { return stream.is_alone(); });
    if (streams_.empty()) return StepResult::done;
    Result<SocketPtr> socket = dial_.advance();
    if (socket && *socket == nullptr) return StepResult::wait;
    pool_.withdraw(route_, *this);
    if (socket) {
      hand_over(std::move(*socket));
    } else {
      for (const StreamEnd& stream : streams_) stream.failure().error = socket.error();
    }
    return StepResult::done;
  }

 private:
  bool adopt(StreamEnd& stream, bool /*repeatable*/) override {
    stream.set_owner(waker());
    stream.failure().reached = false;
    streams_.push_back(std::move(stream));
    return true;
  }

  void hand_over(SocketPtr socket) {
    EventLoop& loop = pool_.dial_context_.loop;
    const bool is_http2 = route_.protocol == Route::Protocol::http2 || socket->agreed_on_http2();
    const auto start = is_http2 ? start_http2_client : start_http1_client;
    start(loop, pool_, route_, std::move(socket), std::move(streams_.front()));
    for (StreamEnd& stream : std::span(streams_).subspan(1)) {
      if (is_http2) {
        pool_.send(route_, std::move(stream), false);
      } else {
        loop.start<Connector>(pool_, route_, std::move(stream), false);
      }
    }
  }

  ConnectionPool& pool_;
  Route route_;
  Dial dial_;
  std::vector<StreamEnd> streams_;
};

void ConnectionPool::send(const Route& route, StreamEnd stream, bool repeatable) {
  if (const auto found = connections_.find(route); found != connections_.end()) {
    std::vector<ClientConnection*>& carriers = found->second;
    for (size_t index = carriers.size(); index-- > 0;) {
      // One that adopts may withdraw, so neither the list nor the entry is touched afterwards.
      if (carriers[index]->adopt(stream, repeatable)) return;
    }
  }
  const bool gathers = route.protocol == Route::Protocol::http2 ||
                       route.protocol == Route::Protocol::https_offering_http2;
  dial_context_.loop.start<Connector>(*this, route, std::move(stream), gathers);
}

void ConnectionPool::offer(const Route& route, ClientConnection& connection) {
  connections_[route].push_back(&connection);
}

void ConnectionPool::withdraw(const Route& route, ClientConnection& connection) {
  const auto found = connections_.find(route);
  if (found == connections_.end()) return;
  std::erase(found->second, &connection);
  if (found->second.empty()) connections_.erase(found);
}

}  // namespace mayfly::gateway
