#include "server/maintenance.h"

#include "server/exporter.h"
#include "server/internal_jobs.h"
#include "server/queue.h"

namespace mayfly::server {
namespace {

constexpr Duration poll_interval{500};
constexpr Duration longest_pause = std::chrono::minutes(1);

// Polls for one kind of internal job, and runs one at a time. The delay doubles after each failure.
class PeriodicJob final : public gateway::Actor {
 public:
  using FindJob = std::function<Result<std::optional<InternalJob>>()>;

  PeriodicJob(Context& context, FindJob find_job)
      : Actor(context.loop), context_(context), find_job_(std::move(find_job)) {}

  gateway::StepResult step() override {
    if (now() < paused_until_) return gateway::StepResult::wait;
    wake_at(now() + poll_interval);
    if (const Result<> advanced = advance(); !advanced) {
      if (pause_ == poll_interval) context_.hooks.on_background_error(advanced.error());
      job_.reset();
      pause_ = std::min(2 * pause_, longest_pause);
      paused_until_ = now() + pause_;
      wake_at(paused_until_);
    }
    return gateway::StepResult::wait;
  }

 private:
  Result<> advance() {
    if (job_ && !TRY(job_->has_ended(waker()))) return {};
    const bool has_succeeded = std::exchange(job_, nullptr) != nullptr;
    const std::optional<InternalJob> internal_job = TRY(find_job_());
    if (has_succeeded || !internal_job) pause_ = poll_interval;
    if (!internal_job) return {};
    job_ = TRY(context_.jobs.start(
        internal_job_request(context_.host, context_.settings, Lane::maintenance, *internal_job)));
    waker().wake();
    return {};
  }

  Context& context_;
  FindJob find_job_;
  std::shared_ptr<Job> job_;
  Duration pause_ = poll_interval;
  gateway::Time paused_until_;
};

Result<std::optional<InternalJob>> find_recovery_job(store::Store& store) {
  for (const std::string& id : TRY(store.live_ids())) {
    if (TRY(store.try_claim(id))) return InternalJob{InternalJob::Kind::recover};
  }
  return std::nullopt;
}

Result<std::optional<InternalJob>> find_start_job(Context& context) {
  const Strings ids = TRY(startable_submissions(context));
  if (ids.empty()) return std::nullopt;
  return InternalJob{InternalJob::Kind::start, ids.front()};
}

}  // namespace

Result<> start_maintenance(Context& context) {
  gateway::EventLoop& loop = context.loop;
  loop.start<PeriodicJob>(context, [&context] { return find_recovery_job(context.store); });
  context.dispatcher =
      loop.start<PeriodicJob>(context, [&context] { return find_start_job(context); }).waker();

  TRY(context.metrics.begin(context.store));
  loop.start<PeriodicJob>(context, [&context]() -> Result<std::optional<InternalJob>> {
    TRY(context.store.database().snapshot([&] { return context.metrics.catch_up(context.store); }));
    return std::nullopt;
  });

  const std::optional<Collector> collector = TRY(Collector::from(context.host.environment));
  if (!collector) return {};
  TRY(begin_tracing(context.store, *collector));
  loop.start<PeriodicJob>(context,
                          [&context, to = *collector]() -> Result<std::optional<InternalJob>> {
                            if (!TRY(has_unsent_runs(context.store, to))) return std::nullopt;
                            return InternalJob{InternalJob::Kind::trace};
                          });
  return {};
}

}  // namespace mayfly::server
