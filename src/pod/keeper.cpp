#include "pod/keeper.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "cluster/halts.h"
#include "os/path.h"
#include "os/signals.h"
#include "os/tree.h"
#include "os/wire.h"
#include "pod/claim.h"
#include "pod/errand.h"
#include "pod/memory.h"
#include "task/kill_switch.h"
#include "task/obedience.h"
#include "task/recovery.h"

namespace mayfly::pod {
namespace {

constexpr Duration while_expecting{10};
constexpr Duration while_working{100};

// At most so much of what was spent is forgotten with a lost pod.
constexpr Duration between_saves = std::chrono::seconds(15);

// For the relay's last word to leave.
constexpr Duration time_after_release = std::chrono::seconds(2);

constexpr const char* refusal_file = "refusal";

class Keeper {
 public:
  Keeper(Site site, os::Signals signals) : site_(std::move(site)), signals_(std::move(signals)) {}

  Result<> keep() {
    claim_ = TRY(Claim::take_over(site_));
    TRY(site_.set(Mark::ready));
    if (!site_.is_over()) {
      TRY(await(site_.posting.start_timeout, while_expecting, "no client brought the task",
                [this] { return site_.has_errand(); }));
      if (claim_) TRY(claim_->save(site_.parcel));
      TRY(write_outcome(TRY(supervise())));
    }
    // Without a claim, it is collected now or never.
    if (!claim_) is_leaving_ = false;
    TRY(await(site_.posting.hold, while_working, "no client collected the task",
              [this] { return site_.has(Mark::released); }));
    if (!is_leaving_) rest(time_after_release);
    return {};
  }

 private:
  void rest(Duration time) {
    pollfd watched{.fd = signals_.fd(), .events = POLLIN};
    ::poll(&watched, 1, static_cast<int>(time.count()));
    while (const std::optional<int> number = signals_.next()) {
      if (*number != SIGTERM) continue;
      is_leaving_ = true;
      if (supervisor_ > 0) ::kill(supervisor_, SIGTERM);
    }
    for (pid_t ended = 0; (ended = ::waitpid(-1, nullptr, WNOHANG)) > 0;) {
      if (ended == supervisor_) supervisor_ = 0;
    }
  }

  Result<> await(Duration patience, Duration interval, const char* otherwise,
                 const std::function<bool()>& condition) {
    for (const auto deadline = os::Clock::now() + patience; !condition(); rest(interval)) {
      if (is_leaving_ || os::Clock::now() >= deadline) return fail("cluster.lost", otherwise);
    }
    return {};
  }

  bool is_halted() const {
    for (const std::string& key : cluster::halt_keys(site_.posting.task_class)) {
      const auto text = os::read_file_if_present(os::join(cluster::mounts::halts, key), 32);
      if (text && *text && parse_integer<int64_t>(**text) > site_.posting.halts_seen) return true;
    }
    return site_.has(Mark::halted);
  }

  // Returns why the task did not run, if it did not.
  Result<std::optional<Error>> supervise() {
    if (is_halted()) return std::optional(refuse("halted", "a person has halted it").value());
    supervisor_ = TRY(checked(::fork(), "start the supervisor"));
    if (supervisor_ == 0) std::_Exit(exit_status(be_supervisor()));
    for (; supervisor_ > 0; rest(store_ ? while_working : while_expecting)) TRY(look_after());
    store_.reset();
    if (site_.has(Mark::started)) return std::optional<Error>();
    auto refusal = os::decode<Error>(site_.work.read_file(refusal_file, mebibyte).value_or(""));
    if (refusal) return refusal;
    return fail("cluster.lost", "the supervisor ended before the task began");
  }

  Result<> be_supervisor() {
    claim_.reset();
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    const os::Dir work = TRY(site_.work.open_dir(""));
    Result<> done = run_errand(std::move(site_));
    if (!done) TRY(work.write_file(refusal_file, os::encode(done.error())));
    return done;
  }

  Result<> look_after() {
    if (!site_.has(Mark::started)) return {};
    if (!store_) store_ = TRY(store::Store::open(site_.host.store));
    if (!has_halted_ && is_halted()) {
      has_halted_ = true;
      TRY(task::halt(site_.host, *store_, ""));
    }
    if (!claim_) return {};
    // Ending this process ends every other of the pod.
    if (!claim_->is_ours()) return fail("cluster.replaced", "another pod has taken the task over");
    const TaskRecord record = TRY(store_->find(site_.posting.task));
    const std::string standing =
        std::to_string(record.checkpoint) + os::encode(TRY(task::orders_for(*store_, record)));
    if (!is_live(record.state()) ||
        (std::exchange(saved_standing_, standing) == standing && os::Clock::now() < next_save_)) {
      return {};
    }
    next_save_ = os::Clock::now() + between_saves;
    TRY(write_memory(site_, *store_));
    return claim_->save(site_.parcel);
  }

  Result<> write_outcome(std::optional<Error> refusal) {
    cluster::Outcome outcome{.refusal = std::move(refusal), .run = site_.posting.run};
    store::Store store = TRY(task::open_store(site_.host));
    if (!outcome.refusal) TRY(pack(store));
    if (TRY(store.knows(site_.posting.task))) {
      TaskRecord record = TRY(store.find(site_.posting.task));
      if (was_cut_short(record)) {
        record.verdict.reason = {"cluster.evicted", "its pod was deleted or evicted"};
      }
      record.changes.clear();
      outcome.record = record_json(record);
    }
    // The claim has it before a client can release it.
    TRY(site_.parcel.write_file("unfinished", os::encode(outcome)));
    if (claim_) TRY(claim_->save(site_.parcel, "unfinished"));
    return site_.parcel.rename("unfinished", site_.parcel, cluster::parcel::outcome);
  }

  bool was_cut_short(const TaskRecord& record) const {
    return is_leaving_ && (record.state() == State::interrupted ||
                           record.verdict.reason.value_or(Reason()).code == "signal");
  }

  Result<> pack(store::Store& store) {
    const TaskRecord record = TRY(store.find(site_.posting.task));
    if (is_held(record.state())) {
      TRY(seal_held_work(site_, store));
      TRY(write_memory(site_, store));
    } else {
      TRY(os::remove_tree(site_.parcel, cluster::parcel::memory));
    }
    if (!claim_ || !was_cut_short(record)) return write_result(site_, store);
    TRY(claim_->save(site_.parcel));
    return fail("cluster.evicted", "the task is saved for the next pod");
  }

  Site site_;
  os::Signals signals_;
  std::optional<Claim> claim_;
  std::optional<store::Store> store_;
  pid_t supervisor_ = 0;
  bool is_leaving_ = false;
  bool has_halted_ = false;
  std::string saved_standing_;
  os::Clock::time_point next_save_;
};

Result<> keep_task(os::Environment environment) {
  Site site = TRY(Site::open(std::move(environment)));
  os::Signals signals = TRY(os::Signals::watch({SIGTERM, SIGCHLD}));
  return Keeper(std::move(site), std::move(signals)).keep();
}

Result<> halt_task(os::Environment environment) {
  const Site site = TRY(Site::open(std::move(environment)));
  TRY(site.set(Mark::halted));
  while (site.has_errand() && !site.is_over()) std::this_thread::sleep_for(while_expecting);
  return {};
}

}  // namespace

int keeper_main(os::Environment environment) {
  return exit_status(keep_task(std::move(environment)));
}

int halt_main(os::Environment environment) {
  return exit_status(halt_task(std::move(environment)));
}

}  // namespace mayfly::pod
