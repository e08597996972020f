// A connection on which the task speaks HTTP/1. Requests are taken one after the other.

#include "gateway/http/connections.h"
#include "gateway/http/http1.h"
#include "gateway/io/splice_pipe.h"

namespace mayfly::gateway {
namespace {

// Closing with unread input would reset the connection and lose the reply, so what the client still
// sends is read and dropped, for this long.
constexpr Duration linger_time = std::chrono::seconds(5);

class Http1Server final : public Actor {
 public:
  Http1Server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks)
      : Actor(loop), socket_(std::move(socket)), callbacks_(std::move(callbacks)) {
    socket_->owner = waker();
  }

  StepResult step() override {
    if (state_ == State::serving) serve();
    if (state_ == State::aborting)
      return socket_->abort(*this) ? StepResult::done : StepResult::wait;
    return state_ == State::closing ? close() : StepResult::wait;
  }

 private:
  enum class State { serving, closing, aborting };

  // All that belongs to one request.
  struct Turn {
    Http1Reader reader{Http1Reader::Kind::request};
    Http1Writer writer;
    Message early;  // The request, until it has a head and so a stream.
    StreamEnd stream;
    Http1Writer::Options options;
    bool is_answering = false;
    bool is_answered = false;
  };

  void serve() {
    socket_->flush();
    const size_t unread = socket_->input.size();
    bool moved = socket_->fill();
    if (const Result<> read = read_request(); !read) return refuse(read.error());
    moved = moved || socket_->input.size() != unread;
    if (turn_.stream) {
      if (socket_->hung_up) turn_.stream.note_half_close();
      const MessageProgress before(turn_.stream.response());
      if (!write_response()) state_ = State::aborting;
      if (before != MessageProgress(turn_.stream.response())) {
        turn_.stream.notify();
        moved = true;
      }
      moved = settle() || moved;
    }
    // With TLS a client cannot close just its own half, so its end means that it has left.
    if (socket_->broken || (socket_->ended() && socket_->has_tls() && !moved)) {
      state_ = State::aborting;
    }
    if (state_ != State::serving) turn_.stream = {};
    if (moved) waker().wake();
  }

  Result<> read_request() {
    const bool closed = socket_->ended() && !socket_->failed();
    if (turn_.stream) {
      Message& request = turn_.stream.request();
      if (turn_.stream.is_alone()) request.body.clear();
      const MessageProgress before(request);
      TRY(turn_.reader.read(socket_->input, closed, request));
      if (before != MessageProgress(request)) turn_.stream.notify();
      return {};
    }
    if (socket_->output.full()) return {};
    TRY(turn_.reader.read(socket_->input, closed, turn_.early));
    if (turn_.early.head) begin();
    return {};
  }

  void begin() {
    turn_.options = {.is_http10 = turn_.reader.is_http10(),
                     .closes = !turn_.reader.keeps_alive(),
                     .omits_body = turn_.early.head->method == "HEAD"};
    if (turn_.reader.expects_continue()) socket_->output.append("HTTP/1.1 100 Continue\r\n\r\n");
    auto [asking, answering] = StreamEnd::make();
    asking.request() = std::move(turn_.early);
    asking.set_owner(waker());
    turn_.stream = std::move(asking);
    callbacks_.on_request(std::move(answering));
  }

  // False if the response was aborted.
  bool write_response() {
    Message& response = turn_.stream.response();
    if (response.head && !std::exchange(turn_.is_answering, true)) {
      const Head& head = *response.head;
      if (head.websocket) turn_.reader.switch_protocols();
      if (head.websocket) waker().wake();
      turn_.options.closes |= turn_.options.is_http10 && head.has_body && !head.length;
      turn_.writer.write_head(head, turn_.options, socket_->output);
    }
    if (response.splice_pipe && response.body.empty()) {
      socket_->flush();
      if (socket_->output.empty()) turn_.writer.skip(response.splice_pipe->drain(*socket_));
    }
    if (turn_.is_answering) {
      const bool is_behind = response.splice_pipe && !response.splice_pipe->empty();
      const Result<bool> complete = turn_.writer.write_body(response, socket_->output, is_behind);
      if (!complete) return false;
      turn_.is_answered = *complete;
    }
    socket_->flush();
    return response.ended || !response.body.empty() || !turn_.stream.is_alone() ||
           (response.splice_pipe && !response.splice_pipe->empty());
  }

  // True if it has gone on to the next request.
  bool settle() {
    if (!turn_.is_answered || state_ != State::serving) return false;
    if (turn_.options.closes) state_ = State::closing;
    if (turn_.options.closes || !turn_.stream.request().ended) return false;
    turn_ = {};
    return true;
  }

  void refuse(const Error& error) {
    const bool is_malformed = error.code == ErrorCode::gateway_malformed;
    if (is_malformed) callbacks_.on_malformed();
    state_ = turn_.is_answering && !turn_.is_answered ? State::aborting : State::closing;
    if (is_malformed && !turn_.is_answering) {
      Message reply = own_reply(400, error.message);
      turn_.writer.write_head(*reply.head, {.closes = true}, socket_->output);
      (void)turn_.writer.write_body(reply, socket_->output);
    }
    turn_.stream = {};
  }

  StepResult close() {
    socket_->input.clear();
    if (socket_->fill()) waker().wake();
    if (!socket_->finish()) return StepResult::wait;
    if (!linger_until_) wake_at(linger_until_.emplace(now() + linger_time));
    return socket_->ended() || now() >= *linger_until_ ? StepResult::done : StepResult::wait;
  }

  SocketPtr socket_;
  RequestCallbacks callbacks_;
  State state_ = State::serving;
  Turn turn_;
  os::Deadline linger_until_;
};

}  // namespace

void start_http1_server(EventLoop& loop, SocketPtr socket, RequestCallbacks callbacks) {
  loop.start<Http1Server>(loop, std::move(socket), std::move(callbacks));
}

}  // namespace mayfly::gateway
