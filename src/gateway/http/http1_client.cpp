// A connection on which the gateway speaks HTTP/1.1 to a server. It is reused only after an
// exchange that was complete both ways and left no byte over.

#include "gateway/http/connections.h"
#include "gateway/http/http1.h"
#include "gateway/io/splice_pipe.h"

namespace mayfly::gateway {
namespace {

class Http1Client final : public Actor, ClientConnection {
 public:
  Http1Client(EventLoop& loop, ConnectionRegistry& pool, Route route, SocketPtr socket,
              StreamEnd first)
      : Actor(loop), pool_(pool), route_(std::move(route)), socket_(std::move(socket)) {
    socket_->owner = waker();
    begin(first);
  }
  ~Http1Client() override { pool_.withdraw(route_, *this); }

  StepResult step() override {
    if (!stream_) {
      socket_->fill();
      return is_clean() && now() < idle_since_ + idle_limit ? StepResult::wait : StepResult::done;
    }
    if (stream_.is_recalled()) socket_->sever();
    if (stream_.is_alone()) return StepResult::done;
    const MessageProgress request(stream_.request());
    const MessageProgress response(stream_.response());
    const Result<bool> filled = transfer();
    if (!filled) {
      stream_.failure().error = filled.error();
      return StepResult::done;
    }
    if (stream_.response().ended) return rest();
    const bool moved = request != MessageProgress(stream_.request()) ||
                       response != MessageProgress(stream_.response());
    if (moved) stream_.notify();
    if (moved || *filled) waker().wake();
    return StepResult::wait;
  }

 private:
  bool is_clean() const { return socket_->input.empty() && !socket_->ended() && !socket_->broken; }

  bool adopt(StreamEnd& stream, bool repeatable) override {
    if (!repeatable && now() >= idle_since_ + safe_reuse_time) return false;
    socket_->fill();
    if (!is_clean()) return false;
    pool_.withdraw(route_, *this);
    begin(stream);
    stream_.failure().stale = true;
    waker().wake();
    return true;
  }

  void begin(StreamEnd& stream) {
    stream_ = std::move(stream);
    stream_.set_owner(waker());
    stream_.failure().reached = true;
    stream_.failure().lacked_certificate = socket_->was_asked_for_certificate();
    const Head& head = *stream_.request().head;
    reader_ = Http1Reader(head.method == "HEAD" ? Http1Reader::Kind::response_to_head
                                                : Http1Reader::Kind::response);
    writer_ = {};
    writer_.write_head(head, {}, socket_->output);
    is_sent_ = false;
  }

  // True if it read something, so that there may be more.
  Result<bool> transfer() {
    Message& request = stream_.request();
    Message& response = stream_.response();
    // Bytes sent before the server has agreed to a WebSocket would be read as a further request.
    const bool is_websocket = response.head && response.head->websocket;
    socket_->flush();
    if (!request.head->websocket || is_websocket) {
      is_sent_ = TRY(writer_.write_body(request, socket_->output));
      socket_->flush();
      if (is_sent_ && is_websocket) socket_->finish();
    }

    bool filled = false;
    if (!response.splice_pipe) {
      filled = socket_->fill();
    } else if (socket_->input.empty() && response.body.empty()) {
      reader_.skip(response.splice_pipe->fill(*socket_, reader_.left()));
    }
    if (!socket_->input.empty()) stream_.failure().stale = false;
    TRY(reader_.read(socket_->input, socket_->ended() && !socket_->failed(), response));
    if (response.head && response.head->websocket && !request.head->websocket) {
      response = {};
      return malformed_http("it switches protocols unasked");
    }
    if (socket_->failed() && !response.ended && !response.body.full()) {
      return fail(ErrorCode::gateway_cut, "the server broke the connection off");
    }
    return filled;
  }

  StepResult rest() {
    stream_ = {};
    if (!is_sent_ || !socket_->output.empty() || !reader_.keeps_alive() || !is_clean()) {
      return StepResult::done;
    }
    idle_since_ = now();
    wake_at(idle_since_ + idle_limit);
    pool_.offer(route_, *this);
    return StepResult::wait;
  }

  ConnectionRegistry& pool_;
  Route route_;
  SocketPtr socket_;
  StreamEnd stream_;
  Http1Reader reader_{Http1Reader::Kind::response};
  Http1Writer writer_;
  bool is_sent_ = false;
  Time idle_since_;
};

}  // namespace

void start_http1_client(EventLoop& loop, ConnectionRegistry& pool, const Route& route,
                        SocketPtr socket, StreamEnd first) {
  loop.start<Http1Client>(loop, pool, route, std::move(socket), std::move(first));
}

}  // namespace mayfly::gateway
