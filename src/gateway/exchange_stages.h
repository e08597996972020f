// The stages of an exchange, for its own three files.

#pragma once

#include "gateway/exchange.h"
#include "gateway/metered_call.h"
#include "gateway/plea.h"
#include "gateway/reply_filter.h"

namespace mayfly::gateway {

class Exchange final : public Actor {
 public:
  Exchange(Context& context, std::shared_ptr<const Origin> origin, StreamEnd task)
      : Actor(context.loop), context_(context), origin_(std::move(origin)), task_(std::move(task)) {
    task_.set_owner(waker());
    request_ = std::move(*task_.request().head);
    record_.destination = origin_->target.destination;
  }

  ~Exchange() override;

  Step step() override;

 private:
  enum class Next { wait, go_on, end };

  static constexpr size_t max_recorded_size = 512;

  // Only after these is it known whether a request writes.
  static constexpr size_t stages_of_reading = 4;

  const Target& target() const { return approved_ ? *approved_ : origin_->target; }
  const AllowRule& rule() const { return *route_.rule; }

  bool is_restricted();
  Next deny(Denial denial, const std::string& more = {});
  Next over_budget();
  Next give_up(unsigned status, const std::string& why);
  Next answer(unsigned status, const std::string& text);

  // Whether the request may leave, and as what: exchange_admission.cpp.
  Next screen();
  Next seek_host();
  Next classify();
  Next hold_body();
  Next read_model_call();
  Next find_secrets();
  Next seek_approval();
  Plea plea_for(Plea::Kind kind) const;
  Next put_secrets();
  Next seek_leave();

  // To the server and back: exchange_relay.cpp.
  Next announce();
  void send();
  bool pass_request();
  Next await_reply();
  Next judge_reply(Head reply);
  Next pass_reply();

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

}  // namespace mayfly::gateway
