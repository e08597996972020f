#include "pod/relay.h"

#include <unistd.h>

#include "cluster/line.h"
#include "cluster/parcel.h"
#include "os/tree.h"
#include "pod/claim.h"
#include "pod/reporter.h"
#include "task/kill_switch.h"
#include "task/operator_line.h"

namespace mayfly::pod {
namespace {

namespace names = cluster::parcel;

// It looks often while things happen, and then less and less.
constexpr Duration shortest_interval{10};
constexpr Duration longest_interval{250};

class Relay {
 public:
  Relay(const Site& site, cluster::Line line) : site_(site), line_(std::move(line)) {}

  Result<> serve() {
    line_.send<std::string>(std::string(cluster::greeting));
    while (TRY(line_.pump())) {
      while (const std::optional<cluster::ToPod> message = TRY(line_.receive<cluster::ToPod>())) {
        TRY(std::visit([this](const auto& one) { return take(one); }, *message));
      }
      if (reporter_ && line_.is_flushed()) TRY(packer_ ? send_piece() : report());
      std::array<pollfd, 2> watched = line_.awaited();
      const Duration quiet = std::chrono::duration_cast<Duration>(os::Clock::now() - last_change_);
      ::poll(watched.data(), watched.size(),
             static_cast<int>(std::clamp(quiet / 10, shortest_interval, longest_interval).count()));
    }
    return {};
  }

 private:
  void send(const cluster::FromPod& message) {
    line_.send<cluster::FromPod>(message);
    last_sent_ = os::Clock::now();
  }

  Result<> report() {
    const cluster::News news = TRY(reporter_->next());
    const bool is_new_stage = std::exchange(stage_, news.stage) != news.stage;
    if (is_new_stage || says_something(news)) {
      last_change_ = os::Clock::now();
    } else if (os::Clock::now() - last_sent_ < cluster::heartbeat) {
      return {};
    }
    send(news);
    if (!is_new_stage || news.stage != cluster::News::Stage::over) return {};
    packer_ =
        TRY(cluster::Packer::open(site_.parcel, {names::result, names::memory, names::outcome}));
    return {};
  }

  Result<> send_piece() {
    std::optional<cluster::Piece> piece = TRY(packer_->next());
    if (!piece) packer_.reset();
    send(piece ? cluster::FromPod(std::move(*piece)) : cluster::ParcelEnd());
    return {};
  }

  // After the news of it, so that whoever asked then finds it on record.
  Result<> answer(int64_t number, const Result<task::Response>& response) {
    if (!packer_) TRY(report());
    send(response ? cluster::Answer{number, response->text, response->json}
                  : cluster::Answer{.number = number, .error = response.error()});
    return {};
  }

  Result<store::Store*> started_store() {
    if (reporter_ && reporter_->store() != nullptr) return reporter_->store();
    return cluster::Line::malformed();
  }

  Result<> take(const cluster::Follow& known) {
    reporter_.emplace(site_, known);
    return {};
  }

  Result<> take(const cluster::Directions& directions) {
    store::Store& store = *TRY(started_store());
    const std::string& id = site_.posting.task;
    TRY(set_orders(site_, TRY(store.tasks().open_dir(id)), directions.orders));
    if (directions.orders.halted) TRY(store::set_halt(store.home(), "", true));
    if (directions.stop.size() == 2) {
      (void)task::call_supervisor(store, id, {"stop", directions.stop[0], directions.stop[1]});
    }
    if (directions.number == 0) {  // Nobody waits.
      (void)task::call_supervisor(store, id, {"heed"});
      return {};
    }
    const Result<TaskRecord> obeyed = task::have_orders_hold(site_.host, store, id);
    return answer(directions.number,
                  obeyed ? Result<task::Response>(task::Response()) : Failure(obeyed.error()));
  }

  Result<> take(const cluster::Call& call) {
    store::Store& store = *TRY(started_store());
    const auto said = task::ask_supervisor(store, site_.posting.task, call.words);
    if (said && *said) return answer(call.number, **said);
    return answer(call.number,
                  said ? refuse("task.ended", "the task has just ended") : Failure(said.error()));
  }

  Result<> take(const cluster::Piece& piece) {
    if (!arriving_) {
      arriving_.emplace(TRY(os::TemporaryDir::create(site_.work, "arriving-")));
      os::Dir folder = TRY((*arriving_)->open_dir(""));
      unpacker_.emplace(std::move(folder), UINT64_MAX);
    }
    return unpacker_->add(piece);
  }

  // The errand comes last: the keeper begins when it sees it.
  Result<> take(cluster::ParcelEnd /*end*/) {
    if (!arriving_) return cluster::Line::malformed();
    const os::Dir turn = TRY(site_.work.open_dir(""));
    TRY(os::lock(turn.fd(), os::Lock::exclusive));
    for (const char* name : {names::base, names::memory, names::errand}) {
      if (site_.has_errand() || !(*arriving_)->contains(name)) continue;
      TRY((*arriving_)->rename(name, site_.parcel, name));
    }
    unpacker_.reset();
    arriving_.reset();
    last_change_ = os::Clock::now();
    return {};
  }

  Result<> take(cluster::Release release) {
    TRY(Claim::erase());
    TRY(site_.set(Mark::released));
    send(release);
    return {};
  }

  const Site& site_;
  cluster::Line line_;
  std::optional<Reporter> reporter_;
  std::optional<cluster::News::Stage> stage_;
  std::optional<cluster::Packer> packer_;
  std::optional<os::TemporaryDir> arriving_;
  std::optional<cluster::Unpacker> unpacker_;
  os::Clock::time_point last_sent_;
  os::Clock::time_point last_change_ = os::Clock::now();
};

Result<> relay(os::Environment environment) {
  const Site site = TRY(Site::open(std::move(environment)));
  cluster::Line line = TRY(cluster::Line::open(os::Fd(STDIN_FILENO), os::Fd(STDOUT_FILENO)));
  return Relay(site, std::move(line)).serve();
}

}  // namespace

int relay_main(os::Environment environment) {
  return exit_status(relay(std::move(environment)));
}

}  // namespace mayfly::pod
