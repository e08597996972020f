#include "server/upkeep.h"

#include "server/chores.h"
#include "server/exporter.h"
#include "server/queue.h"

namespace mayfly::server {
namespace {

constexpr Duration round_interval{500};
constexpr Duration longest_pause = std::chrono::minutes(1);

// Looks for a chore of one kind at intervals, and has one done at a time. After each failure it
// pauses twice as long.
class Round final : public gateway::Actor {
 public:
  using Look = std::function<Result<std::optional<Chore>>()>;

  Round(Context& context, Look look)
      : Actor(context.loop), context_(context), look_(std::move(look)) {}

  gateway::Step step() override {
    if (now() < paused_until_) return gateway::Step::wait;
    wake_at(now() + round_interval);
    if (const Result<> advanced = advance(); !advanced) {
      if (pause_ == round_interval) context_.hooks.on_trouble(advanced.error());
      job_.reset();
      pause_ = std::min(2 * pause_, longest_pause);
      paused_until_ = now() + pause_;
      wake_at(paused_until_);
    }
    return gateway::Step::wait;
  }

 private:
  Result<> advance() {
    if (job_ && !TRY(job_->has_ended(waker()))) return {};
    const bool has_succeeded = std::exchange(job_, nullptr) != nullptr;
    const std::optional<Chore> chore = TRY(look_());
    if (has_succeeded || !chore) pause_ = round_interval;
    if (!chore) return {};
    job_ =
        TRY(context_.jobs.start(chore_job(context_.host, context_.settings, Lane::upkeep, *chore)));
    waker().wake();
    return {};
  }

  Context& context_;
  Look look_;
  std::shared_ptr<Job> job_;
  Duration pause_ = round_interval;
  gateway::Time paused_until_;
};

Result<std::optional<Chore>> look_for_orphans(store::Store& store) {
  for (const std::string& id : TRY(store.live_ids())) {
    if (TRY(store.try_claim(id))) return Chore{Chore::Kind::recover};
  }
  return std::nullopt;
}

Result<std::optional<Chore>> look_at_queue(Context& context) {
  const Strings ids = TRY(startable_submissions(context));
  if (ids.empty()) return std::nullopt;
  return Chore{Chore::Kind::start, ids.front()};
}

}  // namespace

Result<> start_upkeep(Context& context) {
  gateway::Loop& loop = context.loop;
  loop.start<Round>(context, [&context] { return look_for_orphans(context.store); });
  context.dispatcher =
      loop.start<Round>(context, [&context] { return look_at_queue(context); }).waker();

  TRY(context.metrics.begin(context.store));
  loop.start<Round>(context, [&context]() -> Result<std::optional<Chore>> {
    TRY(context.store.database().snapshot([&] { return context.metrics.catch_up(context.store); }));
    return std::nullopt;
  });

  const std::optional<Collector> collector = TRY(Collector::from(context.host.environment));
  if (!collector) return {};
  TRY(begin_tracing(context.store, *collector));
  loop.start<Round>(context, [&context, to = *collector]() -> Result<std::optional<Chore>> {
    if (!TRY(has_unsent_runs(context.store, to))) return std::nullopt;
    return Chore{Chore::Kind::trace};
  });
  return {};
}

}  // namespace mayfly::server
