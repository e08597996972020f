#include "gateway/exchange.h"

#include <fmt/core.h>

#include "gateway/conduit.h"
#include "gateway/documents.h"
#include "gateway/metered_call.h"
#include "gateway/placeholder.h"
#include "gateway/plea.h"
#include "gateway/reply_filter.h"
#include "model/network_address.h"

namespace mayfly::gateway {
namespace {

constexpr size_t max_recorded_size = 512;
constexpr size_t max_held_request = 64 * 1024 * 1024;
constexpr size_t max_held_bytes = 2 * max_held_request;
constexpr int max_attempts = 3;
constexpr uint64_t min_bulk_size = 1024 * 1024;

// A body that stalls for this long is taken for a stream, whose sender waits for a reply.
constexpr Duration stall_limit = std::chrono::seconds(60);
constexpr Duration grpc_stall_limit = std::chrono::seconds(3);

bool is_grpc(const Head& request) {
  return value_of(request.fields, "content-type").starts_with("application/grpc");
}

Route route_for(const Origin& origin, const AllowRule& rule, const Head& request) {
  using enum Route::Protocol;
  const bool has_tls =
      rule.transport == Transport::as_the_task ? origin.has_tls : rule.transport == Transport::tls;
  if (has_tls)
    return {&rule, origin.target.destination, origin.is_http2 ? https_offering_http2 : https};
  // Without TLS the server cannot be asked, so it takes the task's word or gRPC's need.
  return {&rule, origin.target.destination,
          origin.is_http2 && (!origin.has_tls || is_grpc(request)) ? http2 : http};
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
    if (lacks_ && record_.kind == Record::Kind::ended && record_.failure.empty()) {
      record_.kind = Record::Kind::denied;
      record_.denial = *lacks_;
    }
    context_.supervisor.record(std::move(record_));
  }

  Step step() override {
    static constexpr std::array stages{
        &Exchange::screen,          &Exchange::seek_host,    &Exchange::classify,
        &Exchange::read_model_call, &Exchange::find_secrets, &Exchange::seek_approval,
        &Exchange::put_secrets,     &Exchange::seek_leave,   &Exchange::announce,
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
  static constexpr size_t stages_of_reading = 4;

  const Target& target() const { return approved_ ? *approved_ : origin_->target; }
  const AllowRule& rule() const { return *route_.rule; }

  bool is_restricted() {
    const bool writes = stage_ >= stages_of_reading && writes_;
    const auto denial =
        objection_to(context_.restrictions, {.has_secret = !carried_.empty(), .writes = writes});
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
    // A person is asked only about a request that some rule could permit.
    static const AllowRule anything;
    const Endpoint& destination = record_.destination;
    const bool may_ask = is_unlisted(context_.config.network, destination);
    const Screening screening = may_ask ? screen_request({destination, {&anything}}, request_)
                                        : screen_request(target(), request_);
    record_.method = shortened(request_.method, max_recorded_size);
    if (request_.target.starts_with('/')) {
      record_.path = shortened(cut(request_.target, '?').first, max_recorded_size);
    }
    if (screening.rule == nullptr) return deny(screening.denial);
    if (!slot_.grow(1, max_exchanges)) return give_up(503, "too many requests are open at once");
    if (may_ask) {
      lacks_ = Denial::host;
    } else {
      route_ = route_for(*origin_, *screening.rule, request_);
    }
    is_repeatable_ = !screening.writes && !request_.has_body;
    writes_ = screening.writes;
    writes_by_method_ = screening.writes;
    return Next::go_on;
  }

  Next seek_host() {
    if (route_.rule != nullptr) return Next::go_on;
    approved_ = Target::of(record_.destination, context_.rules(), context_.config.secrets);
    if (const AllowRule* found = approved_ ? screen_request(*approved_, request_).rule : nullptr) {
      route_ = route_for(*origin_, *found, request_);
      plea_.reset();
      lacks_.reset();
      return Next::go_on;
    }
    lacks_ = approved_ ? Denial::access : Denial::host;
    if (writes_ && context_.restrictions.frozen) return deny(Denial::frozen);
    if (!plea_) {
      if (!context_.supervisor.has_room_for_plea(waker())) return Next::wait;
      plea_.emplace(context_.supervisor, plea_for(Plea::Kind::host));
    }
    // An approval's rule comes before its ruling.
    const Ruling* ruling = plea_->ruling(waker());
    if (ruling == nullptr) return Next::wait;
    return deny(*lacks_, ruling->refusal.value_or(""));
  }

  Next classify() {
    if (!target().is_metered()) return Next::go_on;
    endpoint_ = model_endpoint(target().rules, cut(request_.target, '?').first);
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

  // Goes on once the request's own body is all of it.
  Next hold_body() {
    if (is_whole_) return Next::go_on;
    Message& message = task_.request();
    if (held_.size() + message.body.size() > max_held_request) {
      return give_up(413,
                     "a request to the model, or one that needs approval, is limited to 64 MiB");
    }
    if (!held_share_.grow(message.body.size(), max_held_bytes)) {
      return give_up(503, "too many large requests are held at once");
    }
    if (held_.take(message.body, message.body.size()) > 0) {
      last_arrival_ = now();
      task_.notify();
    }
    if (!message.ended) return Next::wait;
    std::swap(held_, message.body);
    is_whole_ = true;
    return Next::go_on;
  }

  Next read_model_call() {
    if (!rule().provider && endpoint_.kind == ModelEndpoint::Kind::unknown) return Next::go_on;
    if (const Next next = hold_body(); next != Next::go_on) return next;
    record_.browses = asks_provider_to_browse(task_.request().body.view());
    writes_ = record_.browses;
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

  Next find_secrets() {
    for (const size_t index : target().secrets) {
      // Another rule for the provider's name may lead elsewhere, and is not limited to inference.
      if (context_.config.secrets[index].provider && !rule().provider) continue;
      if (!carries(request_.fields, context_.config.placeholders[index])) continue;
      if (!route_.has_tls() && !rule().to && !is_loopback_host(route_.destination.host)) {
        return deny(Denial::plain_secret);
      }
      carried_.push_back(index);
    }
    return Next::go_on;
  }

  Next seek_approval() {
    const auto is_guarded = [&](size_t index) { return context_.config.secrets[index].approval; };
    const bool is_guarded_write = (writes_ || writes_by_method_) && target().guards_writes();
    if (!is_guarded_write && std::ranges::none_of(carried_, is_guarded)) return Next::go_on;
    if (request_.websocket) return deny(Denial::endless);
    lacks_ = Denial::unapproved;
    if (const Next next = hold_body(); next != Next::go_on) {
      if (next == Next::end) return next;
      const Time limit = last_arrival_ + (is_grpc(request_) ? grpc_stall_limit : stall_limit);
      wake_at(limit);
      return now() < limit ? Next::wait : deny(Denial::endless);
    }
    if (is_git_probe(request_, task_.request().body.view())) {
      record_.method.clear();  // Nothing leaves, so there is nothing to record.
      return answer(200, "a push waits for a person's approval");
    }
    if (task_.is_half_closed()) return deny(Denial::unapproved, "The client has hung up.");
    if (!plea_) {
      if (!context_.supervisor.has_room_for_plea(waker())) return Next::wait;
      plea_.emplace(context_.supervisor,
                    plea_for(is_guarded_write ? Plea::Kind::write : Plea::Kind::secret));
    }
    const Ruling* ruling = plea_->ruling(waker());
    if (ruling == nullptr) return Next::wait;
    if (ruling->refusal) return deny(Denial::unapproved, *ruling->refusal);
    lacks_.reset();
    record_.is_approved = true;
    is_repeatable_ = false;  // It was approved once.
    return Next::go_on;
  }

  Plea plea_for(Plea::Kind kind) const {
    const bool has_tls = kind == Plea::Kind::host ? origin_->has_tls : route_.has_tls();
    Plea plea{.kind = kind,
              .request = record_,
              .shown = first_line_of(record_.destination, has_tls, request_)};
    plea.request.writes = writes_;
    if (kind == Plea::Kind::host) return plea;
    plea.shown += description_of(request_, task_.request());
    plea.digest = digest_of(record_.destination, has_tls, request_, task_.request());
    for (const size_t index : carried_)
      plea.request.secrets.push_back(context_.config.secrets[index].env);
    return plea;
  }

  Next put_secrets() {
    for (; next_secret_ < carried_.size(); ++next_secret_) {
      const Secret& secret = context_.config.secrets[carried_[next_secret_]];
      const std::string& placeholder = context_.config.placeholders[carried_[next_secret_]];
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
    plea_.reset();
    if (writes_ && !std::exchange(record_.writes, true)) {
      Record begun = record_;
      begun.kind = Record::Kind::begun;
      ticket_ = context_.supervisor.record(std::move(begun));
    }
    if (!context_.supervisor.is_recorded(ticket_, waker())) return Next::wait;

    scrubs_ = !target().secrets.empty();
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

  Next deny(Denial denial, const std::string& more = {}) {
    record_.kind = Record::Kind::denied;
    record_.denial = denial;
    return answer(denial == Denial::malformed ? 400 : 403,
                  explanation_of(record_) + (more.empty() ? "" : "\n" + more));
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
  std::optional<Target> approved_;  // In place of the origin's, for an unlisted host.
  Route route_;
  Record record_;
  Bytes held_;
  Share held_share_{context_.held_bytes};
  Time last_arrival_ = now();
  std::vector<size_t> carried_;  // The secrets whose placeholders it has.
  size_t next_secret_ = 0;
  PromisePtr value_;
  uint64_t ticket_ = 0;
  int attempts_ = 0;
  bool writes_ = false;
  bool writes_by_method_ = false;  // As a metered call does, which is no outward write.
  bool is_whole_ = false;
  bool is_repeatable_ = false;
  bool scrubs_ = false;
  bool is_cut_ = false;
  std::unique_ptr<ReplyFilter> filter_;
  ModelEndpoint endpoint_;
  std::optional<MeteredCall> call_;
  std::optional<OpenPlea> plea_;
  std::optional<Denial> lacks_;  // How it is recorded if it ends before a person has let it pass.
};

}  // namespace

void start_exchange(Context& context, std::shared_ptr<const Origin> origin, StreamEnd task) {
  context.loop.start<Exchange>(context, std::move(origin), std::move(task));
}

}  // namespace mayfly::gateway
