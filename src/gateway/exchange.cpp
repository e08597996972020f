#include "gateway/exchange.h"

#include <fmt/core.h>

#include "gateway/conduit.h"
#include "gateway/documents.h"
#include "gateway/metered_call.h"
#include "gateway/placeholder.h"
#include "gateway/reply_filter.h"
#include "model/network_address.h"

namespace mayfly::gateway {
namespace {

constexpr size_t max_recorded_size = 512;
constexpr size_t max_model_request = 64 * 1024 * 1024;
constexpr size_t max_held_bytes = 2 * max_model_request;
constexpr int max_attempts = 3;
constexpr uint64_t min_bulk_size = 1024 * 1024;

Route route_for(const Origin& origin, const AllowRule& rule, const Head& request) {
  using enum Route::Protocol;
  const bool has_tls =
      rule.transport == Transport::as_the_task ? origin.has_tls : rule.transport == Transport::tls;
  if (has_tls)
    return {&rule, origin.target.destination, origin.is_http2 ? https_offering_http2 : https};
  // Without TLS the server cannot be asked, so it takes the task's word or gRPC's need.
  const bool is_grpc = value_of(request.fields, "content-type").starts_with("application/grpc");
  return {&rule, origin.target.destination,
          origin.is_http2 && (!origin.has_tls || is_grpc) ? http2 : http};
}

// A request can carry as much in its target and fields as in a body.
uint64_t size_of(const Fields& fields) {
  uint64_t size = 0;
  for (const Field& field : fields) size += field.name.size() + field.value.size();
  return size;
}

uint64_t size_of(const Head& head) {
  return head.method.size() + head.target.size() + head.reason.size() + size_of(head.fields);
}

// Moves what there is room for.
void relay(Message& from, Message& to) {
  if (!to.body.full()) to.body.take(from.body, 2 * window);
  if (!from.ended || !from.body.empty() || to.ended) return;
  to.trailers = std::move(from.trailers);
  to.ended = true;
}

class Exchange final : public Actor {
 public:
  Exchange(Context& context, std::shared_ptr<const Origin> origin, StreamEnd task)
      : Actor(context.loop), context_(context), origin_(std::move(origin)), task_(std::move(task)) {
    task_.set_owner(waker());
    request_ = std::move(*task_.request().head);
    record_.destination = origin_->target.destination;
  }

  ~Exchange() override {
    if (record_.method.empty()) return;
    if (const auto& conduit = task_.response().conduit) record_.received += conduit->total();
    if (server_) record_.reached = server_.breakage().reached;
    if (call_) call_->settle(record_);
    context_.supervisor.record(std::move(record_));
  }

  Step step() override {
    static constexpr std::array stages{&Exchange::screen,          &Exchange::classify,
                                       &Exchange::read_model_call, &Exchange::put_secrets,
                                       &Exchange::seek_leave,      &Exchange::announce,
                                       &Exchange::await_reply,     &Exchange::pass_reply};
    while (stage_ < stages.size()) {
      if (stage_ > 0 && is_restricted()) break;
      // A request that the task gave up on is still screened, so that the journal has it.
      if (stage_ > 0 && task_.is_alone()) break;
      const Next next = (this->*stages[stage_])();
      if (next == Next::wait) return Step::wait;
      if (next == Next::end) break;
      ++stage_;
    }
    return Step::done;
  }

 private:
  enum class Next { wait, go_on, end };

  // Only after these is it known whether a request writes.
  static constexpr size_t stages_of_reading = 3;

  const AllowRule& rule() const { return *route_.rule; }

  bool is_restricted() {
    const bool writes = stage_ >= stages_of_reading && writes_;
    const auto denial = objection_to(context_.restrictions,
                                     {.has_secret = !record_.secrets.empty(), .writes = writes});
    if (!denial) return false;
    if (server_) {
      record_.reached = server_.breakage().reached;
      server_.recall();
    }
    deny(*denial);
    return true;
  }

  Next screen() {
    if (!task_.is_alone() && !context_.supervisor.keeps_up(waker())) return Next::wait;
    const Screening screening = screen_request(origin_->target, request_);
    record_.method = shortened(request_.method, max_recorded_size);
    if (request_.target.starts_with('/')) {
      record_.path = shortened(cut(request_.target, '?').first, max_recorded_size);
    }
    if (screening.rule == nullptr) return deny(screening.denial);
    if (!slot_.grow(1, max_exchanges)) return give_up(503, "too many requests are open at once");
    route_ = route_for(*origin_, *screening.rule, request_);
    is_repeatable_ = !screening.writes && !request_.has_body;
    writes_ = screening.writes;
    return Next::go_on;
  }

  Next classify() {
    if (!origin_->target.is_metered()) return Next::go_on;
    endpoint_ = model_endpoint(origin_->target.rules, cut(request_.target, '?').first);
    const bool is_known = endpoint_.kind != ModelEndpoint::Kind::unknown;
    const bool is_strict = context_.config.refuses_unmetered;
    // Its calls could not be read. This status makes an agent fall back to HTTP at once.
    if (request_.websocket && (is_known || is_strict || rule().provider)) {
      return give_up(426, "the model is reached by HTTP, not by WebSocket");
    }
    const bool is_read = !writes_ && !rule().provider;
    if (!is_known && !is_read && is_strict) return deny(Denial::unmetered);
    if (is_known && request_.method != "POST") {
      if (is_strict) return deny(Denial::unmetered);
      endpoint_ = {};
    }
    return Next::go_on;
  }

  Next read_model_call() {
    if (!rule().provider && endpoint_.kind == ModelEndpoint::Kind::unknown) return Next::go_on;
    Message& call = task_.request();
    if (held_.size() + call.body.size() > max_model_request) {
      return give_up(413, "a request to the model is limited to 64 MiB");
    }
    if (!held_share_.grow(call.body.size(), max_held_bytes)) {
      return give_up(503, "too many large requests to the model are open at once");
    }
    if (held_.take(call.body, call.body.size()) > 0) task_.notify();
    if (!call.ended) return Next::wait;
    record_.browses = asks_provider_to_browse(held_.view());
    writes_ = record_.browses;
    std::swap(held_, call.body);
    // Any other rule counts as untrusted input and a way out already, or is vouched for.
    const bool is_refused = record_.browses && rule().provider && context_.config.refuses_browsing;
    return is_refused ? deny(Denial::browsing) : Next::go_on;
  }

  Next seek_leave() {
    if (endpoint_.kind != ModelEndpoint::Kind::call) return Next::go_on;
    Bytes& body = task_.request().body;
    if (!call_) {
      if (!context_.supervisor.has_room_for_call(waker())) return Next::wait;
      ModelRequest read = read_model_request(endpoint_, body.view(), context_.seen_steps);
      if (!read.is_meterable && context_.config.refuses_unmetered) return deny(Denial::unmetered);
      call_.emplace(context_.supervisor, std::move(read));
    }
    const Ruling* ruling = call_->ruling(waker());
    if (ruling == nullptr) return Next::wait;
    if (ruling->refusal) {
      task_.response() = payment_required(endpoint_.api, *ruling->refusal);
      return Next::end;
    }
    call_->amend(*ruling, request_, body);
    return Next::go_on;
  }

  Next put_secrets() {
    for (; next_secret_ < origin_->target.secrets.size(); ++next_secret_) {
      const size_t index = origin_->target.secrets[next_secret_];
      const Secret& secret = context_.config.secrets[index];
      const std::string& placeholder = context_.config.placeholders[index];
      // Another rule for the provider's name may lead elsewhere, and is not limited to inference.
      if (secret.provider && !rule().provider) continue;
      if (!carries(request_.fields, placeholder)) continue;
      if (context_.restrictions.revoked) return deny(Denial::revoked);
      if (!route_.has_tls() && !rule().to && !is_loopback_host(route_.destination.host)) {
        return deny(Denial::plain_secret);
      }
      if (!value_) value_ = context_.supervisor.ask({Question::Kind::secret, secret.env});
      const Answer* answer = value_->get(waker());
      if (answer == nullptr) return Next::wait;
      if (answer->error) return give_up(502, answer->error->message);
      const std::string& value = answer->values.at(0);
      context_.needles.add_secret(secret, value);
      for (const std::string& basic : substitute(request_.fields, placeholder, value)) {
        context_.needles.add_basic(basic);
      }
      record_.secrets.push_back(secret.env);
      value_.reset();
    }
    return Next::go_on;
  }

  Next announce() {
    if (writes_ && !std::exchange(record_.writes, true)) {
      Record begun = record_;
      begun.kind = Record::Kind::begun;
      ticket_ = context_.supervisor.record(std::move(begun));
    }
    if (!context_.supervisor.is_recorded(ticket_, waker())) return Next::wait;

    scrubs_ = !origin_->target.secrets.empty();
    if (const Proxy* proxy = route_.proxy(context_.config.proxies);
        proxy != nullptr && route_.protocol == Route::Protocol::http) {
      request_.target.insert(0, "http://" + request_.authority);
      if (!proxy->credentials.empty()) {
        request_.fields.push_back({"Proxy-Authorization", "Basic " + proxy->credentials});
        context_.needles.add_value("the proxy", proxy->credentials);
        scrubs_ = true;
      }
    }
    if (scrubs_ || call_) ask_for_plain_reply(request_);
    if (!context_.supervisor.upload.spend(size_of(request_))) return over_budget();
    send();
    return Next::go_on;
  }

  void send() {
    auto [asking, answering] = StreamEnd::make();
    server_ = std::move(asking);
    server_.set_owner(waker());
    server_.request().head = request_;
    ++attempts_;
    (void)pass_request();  // The next stage finds the same.
    context_.pool.send(route_, std::move(answering), is_repeatable_ && attempts_ == 1);
  }

  // False once the upload budget has cut it short.
  bool pass_request() {
    if (is_cut_) return false;
    Message& from = task_.request();
    Message& to = server_.request();
    const size_t waiting = from.body.size();
    const Progress before(to);
    relay(from, to);
    if (before == Progress(to)) return true;
    const size_t moved = waiting - from.body.size();
    is_cut_ = !context_.supervisor.upload.spend(moved + size_of(to.trailers));
    if (is_cut_) {
      to.body.clear();
      to.ended = false;
      return false;
    }
    record_.sent += moved;
    task_.notify();
    server_.notify();
    return true;
  }

  Next await_reply() {
    if (!pass_request()) return over_budget();
    if (server_.response().head) return judge_reply(*server_.response().head);
    if (!server_.is_alone()) return Next::wait;
    const Breakage breakage = server_.breakage();
    if (breakage.stale && is_repeatable_ && attempts_ < max_attempts) {
      send();
      return Next::wait;
    }
    if (breakage.error.code == private_address_code) return deny(Denial::private_address);
    const std::string& hint = breakage.error.hint;
    return give_up(502,
                   fmt::format("{}{}{}", breakage.error.message, hint.empty() ? "" : "; ", hint));
  }

  Next judge_reply(Head reply) {
    record_.status = reply.status;
    if (request_.method == "HEAD") reply.has_body = false;
    if (reply.status == 407) return give_up(502, "the host's proxy refused with status 407");
    if (reply.has_body && reply.length > rule().max_response.value_or(UINT64_MAX)) {
      return deny(Denial::size);
    }
    const bool drops_body = !has_allowed_type(rule(), reply);
    if (drops_body) {
      // A redirect or an error keeps its status, which is all that a client needs of it.
      if (reply.status < 300) return deny(Denial::type);
      reply.has_body = false;
      reply.length = 0;
    }
    if (!context_.supervisor.download.spend(size_of(reply))) return over_budget();
    if (call_) call_->begin_reply(reply);
    if (scrubs_ || call_) {
      auto filter = ReplyFilter::open(scrubs_ ? context_.needles.all() : Strings(), reply);
      if (!filter) return give_up(502, filter.error().message);
      filter_ = std::move(*filter);
    } else if (reply.has_body && reply.length >= min_bulk_size && !origin_->has_tls &&
               !origin_->is_http2 && route_.protocol == Route::Protocol::http) {
      task_.response().conduit = server_.response().conduit =
          Conduit::open(context_.conduits, context_.supervisor.download);
    }
    task_.response().head = std::move(reply);
    task_.response().ended = drops_body;
    task_.notify();
    return drops_body ? Next::end : Next::go_on;
  }

  Next pass_reply() {
    if (!pass_request()) return over_budget();
    Message& from = server_.response();
    Message& to = task_.response();
    const Progress arrived(from);
    const size_t waiting = to.body.size();
    Result<> passed;
    if (call_) {
      passed = call_->pass(*filter_, from, to);
    } else if (filter_) {
      passed = filter_->pass(from, to);
    } else {
      relay(from, to);
    }
    if (!context_.supervisor.download.spend(to.body.size() - waiting + size_of(to.trailers))) {
      to.body.clear();
      to.ended = false;
      return over_budget();
    }
    record_.received += to.body.size() - waiting;
    if (record_.received > rule().max_response.value_or(UINT64_MAX)) {
      to.body.clear();
      to.ended = false;
      return deny(Denial::size);
    }
    if (to.ended) return Next::end;
    if (!passed) return give_up(502, passed.error().message);
    if (arrived != Progress(from)) server_.notify();
    if (to.body.size() != waiting) task_.notify();
    const bool is_cut = server_.is_alone() && !from.ended && !to.body.full();
    if (is_cut && (filter_ || from.body.empty()))
      return give_up(502, server_.breakage().error.message);
    return Next::wait;
  }

  Next deny(Denial denial) {
    record_.kind = Record::Kind::denied;
    record_.denial = denial;
    return answer(denial == Denial::malformed ? 400 : 403, explanation_of(record_));
  }

  Next over_budget() { return answer(402, "the task's download or upload budget is used up"); }

  Next give_up(unsigned status, const std::string& why) {
    record_.failure = shortened(why, max_recorded_size);
    return answer(status, printable(fmt::format("{}: {}", subject_of(record_), why)));
  }

  // Once the server's head has been passed on, all that is left is to abort.
  Next answer(unsigned status, const std::string& text) {
    if (task_.response().head) return Next::end;
    Message& reply = task_.response() = own_reply(status, text);
    if (request_.method == "HEAD") reply.head->has_body = false;
    return Next::end;
  }

  Context& context_;
  std::shared_ptr<const Origin> origin_;
  StreamEnd task_;
  StreamEnd server_;
  Share slot_{context_.exchanges};
  size_t stage_ = 0;

  Head request_;
  Route route_;
  Record record_;
  Bytes held_;
  Share held_share_{context_.held_bytes};
  size_t next_secret_ = 0;
  PromisePtr value_;
  uint64_t ticket_ = 0;
  int attempts_ = 0;
  bool writes_ = false;
  bool is_repeatable_ = false;
  bool scrubs_ = false;
  bool is_cut_ = false;
  std::unique_ptr<ReplyFilter> filter_;
  ModelEndpoint endpoint_;
  std::optional<MeteredCall> call_;
};

}  // namespace

void start_exchange(Context& context, std::shared_ptr<const Origin> origin, StreamEnd task) {
  context.loop.start<Exchange>(context, std::move(origin), std::move(task));
}

}  // namespace mayfly::gateway
