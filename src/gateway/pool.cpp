#include "gateway/pool.h"

#include "gateway/connections.h"

namespace mayfly::gateway {

// Dials for one request. While the server may turn out to speak HTTP/2, it takes further requests
// too, so that a burst of them shares one connection.
class Pool::Connector final : public Actor, Carrier {
 public:
  Connector(Pool& pool, const Route& route, StreamEnd first, bool gathers)
      : Actor(pool.outside_.loop), pool_(pool), route_(route), dial_(pool.outside_, route, *this) {
    adopt(first, false);
    if (gathers) pool_.offer(route_, *this);
  }
  ~Connector() override { pool_.withdraw(route_, *this); }

  Step step() override {
    std::erase_if(streams_, [](const StreamEnd& stream) { return stream.is_alone(); });
    if (streams_.empty()) return Step::done;
    Result<SocketPtr> socket = dial_.advance();
    if (socket && *socket == nullptr) return Step::wait;
    pool_.withdraw(route_, *this);
    if (socket) {
      hand_over(std::move(*socket));
    } else {
      for (const StreamEnd& stream : streams_) stream.breakage().error = socket.error();
    }
    return Step::done;
  }

 private:
  bool adopt(StreamEnd& stream, bool /*repeatable*/) override {
    stream.set_owner(waker());
    stream.breakage().reached = false;
    streams_.push_back(std::move(stream));
    return true;
  }

  void hand_over(SocketPtr socket) {
    Loop& loop = pool_.outside_.loop;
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

  Pool& pool_;
  Route route_;
  Dial dial_;
  std::vector<StreamEnd> streams_;
};

void Pool::send(const Route& route, StreamEnd stream, bool repeatable) {
  if (const auto found = carriers_.find(route); found != carriers_.end()) {
    std::vector<Carrier*>& carriers = found->second;
    for (size_t index = carriers.size(); index-- > 0;) {
      // One that adopts may withdraw, so neither the list nor the entry is touched afterwards.
      if (carriers[index]->adopt(stream, repeatable)) return;
    }
  }
  const bool gathers = route.protocol == Route::Protocol::http2 ||
                       route.protocol == Route::Protocol::https_offering_http2;
  outside_.loop.start<Connector>(*this, route, std::move(stream), gathers);
}

void Pool::offer(const Route& route, Carrier& carrier) {
  carriers_[route].push_back(&carrier);
}

void Pool::withdraw(const Route& route, Carrier& carrier) {
  const auto found = carriers_.find(route);
  if (found == carriers_.end()) return;
  std::erase(found->second, &carrier);
  if (found->second.empty()) carriers_.erase(found);
}

}  // namespace mayfly::gateway
