#include "task/liaison.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include <fmt/core.h>

#include "cluster/parcel.h"
#include "cluster/pod_link.h"
#include "cluster/pods.h"
#include "os/tree.h"
#include "task/decisions.h"
#include "task/log_echo.h"
#include "task/obedience.h"

namespace mayfly::task {
namespace {

namespace names = cluster::parcel;
using Stage = cluster::News::Stage;

constexpr const char* arriving_folder = "arriving";
constexpr const char* trouble_note = "For now ";
constexpr Duration first_retry_pause{250};
constexpr Duration longest_retry_pause = std::chrono::seconds(15);
constexpr size_t max_unanswered_calls = 64;
constexpr int needs_person_status = 3;

// For the work, its checkpoints, its artifacts and the pod's database.
uint64_t room_for_parcel(const BudgetSpec& budget) {
  return (4 * budget.disk) + gibibyte;
}

class Liaison {
 public:
  Liaison(Task& task, const cluster::Kubectl& kubectl, const os::Dir& parcel)
      : task_(task), placement_(*task.record.cluster), kubectl_(kubectl), parcel_(parcel) {}

  Result<std::optional<Error>> attend(LogEcho& echo) {
    while (!is_done_) {
      TRY(take_signals());
      TRY(task_.operator_line->serve(
          [this](Strings words, Caller caller) { return take_call(std::move(words), caller); }));
      TRY(heed_orders(task_));
      TRY(link_ ? talk() : connect());
      if (is_done_) break;

      const std::array<pollfd, 2> line =
          link_ ? link_->awaited() : std::array{unwatched, unwatched};
      std::array watched{echo.awaited(),
                         line[0],
                         line[1],
                         readable(task_.signals->fd()),
                         readable(task_.operator_line->fd()),
                         readable(finder_ ? finder_->fd() : -1)};
      ::poll(watched.data(), watched.size(), link_ ? 1000 : 250);
      if (watched[0].revents != 0) echo.step();
    }
    return loss_;
  }

 private:
  static pollfd readable(int fd) { return {.fd = fd, .events = POLLIN}; }

  // A terminal that closes, or a user who insists, leaves the task to a later command.
  Result<> take_signals() {
    while (const std::optional<int> number = task_.signals->next()) {
      if (!asks_to_stop(*number)) continue;
      if (*number == SIGHUP || std::exchange(was_signalled_, true)) {
        task_.announce(fmt::format("the task {}: mayfly wait {}",
                                   stage_ == Stage::working || stage_ == Stage::over
                                       ? "stays on the cluster"
                                       : "may not have reached its pod yet, so soon give",
                                   task_.record.id));
        std::_Exit(needs_person_status);
      }
      task_.request_stop({"signal", fmt::format("Mayfly was sent SIG{}", ::sigabbrev_np(*number))});
    }
    return {};
  }

  Result<> take_call(Strings words, Caller& caller) {
    std::erase_if(calls_, [](const auto& call) { return call.second.caller.has_gone(); });
    const bool is_for_pod = words[0] == "heed" || words[0] == "checkpoint" || is_decision(words);
    if (words[0] == "stop" && words.size() == 3) {
      task_.request_stop({words[1], words[2]});
      caller.answer(Response{});
    } else if (!is_for_pod || calls_.size() >= max_unanswered_calls) {
      caller.answer(refuse("cluster.cannot_travel", "a task on Kubernetes cannot take that call",
                           "`mayfly logs --follow` shows what it does."));
    } else {
      calls_.emplace(++last_number_, Waiting{std::move(words), std::move(caller)});
    }
    return {};
  }

  // No pod has the task yet, so every order holds: it will travel with the errand.
  void answer_before_the_start() {
    for (auto& [number, call] : std::exchange(calls_, {})) {
      call.caller.answer(call.words[0] == "heed"
                             ? Result<Response>(Response{})
                             : refuse("task.not_running", "the task's pod has not started yet"));
    }
    if (task_.stop) give_up(fail(task_.stop->code, task_.stop->message).value());
  }

  Result<> connect() {
    if (placement_.pod.empty()) answer_before_the_start();
    if (is_done_ || os::Clock::now() < retry_at_) return {};
    if (!finder_) {
      const KubernetesSpec& settings = task_.spec.kubernetes;
      finder_.emplace(kubectl_, placement_.job, settings.start_timeout,
                      !settings.volume_claim.empty());
    }
    const Result<std::optional<cluster::Pod>> found = finder_->look();
    if (!found) return meet(found.error());
    if (!*found) {
      const std::string obstacle = finder_->obstacle();
      if (std::exchange(obstacle_, obstacle) != obstacle) task_.announce("waiting, as " + obstacle);
      task_.progress("waiting for the task's pod");
      return {};
    }
    task_.progress("");
    pod_ = **found;
    finder_.reset();
    link_ = TRY(cluster::PodLink::open(kubectl_, pod_.name));
    link_->send(cluster::Follow{placement_.events, placement_.log, pod_.name == placement_.pod});
    stage_.reset();
    directions_.clear();
    last_sent_ = 0;
    return {};
  }

  Result<> meet(Error error) {
    finder_.reset();
    link_.reset();
    packer_.reset();
    unpacker_.reset();
    if (placement_.is_collected) {
      is_done_ = true;
      return {};
    }
    const bool has_started = !placement_.pod.empty();
    if (error.code == "cluster.unreachable" || (has_started && error.code == "cluster.forbidden")) {
      const bool has_time = has_started
                                ? os::unix_milliseconds() < placement_.deadline
                                : os::Clock::now() - began_ < task_.spec.kubernetes.start_timeout;
      if (has_time) return pause_after(error);
    }
    if (has_started && error.code == "cluster.protocol") return Failure(std::move(error));
    give_up(std::move(error));
    return {};
  }

  // The first break is no news: a pod that is replaced makes one.
  Result<> pause_after(const Error& error) {
    retry_at_ = os::Clock::now() + retry_pause_;
    const bool is_news = retry_pause_ == 4 * first_retry_pause;
    retry_pause_ = std::min(2 * retry_pause_, longest_retry_pause);
    if (!is_news) return {};
    task_.announce(error.message + "; trying again");
    forget_trouble();
    task_.record.notes.push_back(fmt::format("{}{}.", trouble_note, error.message));
    return task_.save({});
  }

  void forget_trouble() {
    std::erase_if(task_.record.notes,
                  [](const std::string& note) { return note.starts_with(trouble_note); });
  }

  void give_up(Error error) {
    forget_trouble();
    task_.record.requests.clear();
    loss_ = std::move(error);
    is_done_ = true;
  }

  Result<> talk() {
    Result<std::vector<cluster::FromPod>> heard = link_->hear();
    if (!heard) return meet(std::move(heard.error()));
    for (const cluster::FromPod& message : *heard) {
      TRY(std::visit([this](const auto& one) { return take(one); }, message));
    }
    if (stage_ == Stage::working) pass_calls_on();
    if (!packer_ || !link_->is_flushed()) return {};
    std::optional<cluster::Piece> piece = TRY(packer_->next());
    if (!piece) packer_.reset();
    link_->send(piece ? cluster::ToPod(std::move(*piece)) : cluster::ParcelEnd());
    return {};
  }

  // A new link repeats the calls that have no answer. A repeated decision is refused there.
  void pass_calls_on() {
    cluster::Directions now{.orders = task_.orders};
    if (task_.stop && !task_.orders.ends_task()) now.stop = {task_.stop->code, task_.stop->message};
    if (std::exchange(directions_, os::encode(now)) != os::encode(now)) link_->send(now);
    for (auto call = calls_.upper_bound(last_sent_); call != calls_.end(); ++call) {
      now.number = last_sent_ = call->first;
      const Strings& words = call->second.words;
      link_->send(words[0] == "heed" ? cluster::ToPod(now) : cluster::Call{now.number, words});
    }
  }

  Result<> take(const cluster::News& news) {
    if (news.stage == Stage::starting) return {};
    if (placement_.pod != pod_.name) {
      placement_.pod = pod_.name;
      placement_.node = pod_.node;
      placement_.log = 0;
      TRY(task_.save({{"pod.started", {{"pod", pod_.name}, {"node", pod_.node}}}},
                     store::Durability::power_loss));
    }
    retry_pause_ = first_retry_pause;
    forget_trouble();
    const bool is_new_stage = std::exchange(stage_, news.stage) != news.stage;
    if (is_new_stage && (news.stage == Stage::wants_all || news.stage == Stage::wants_errand)) {
      return begin_sending(news.stage == Stage::wants_all);
    }
    return adopt_news(task_, news);
  }

  Result<> begin_sending(bool with_memory) {
    auto errand = os::decode<cluster::Errand>(
        TRY(parcel_.read_file(names::errand, cluster::max_message_size)));
    if (!errand) return fail("store.damaged", parcel_.path(names::errand) + " cannot be read");
    errand->orders = task_.orders;
    TRY(parcel_.replace_file(names::errand, os::encode(*errand)));
    Strings wanted{names::errand, names::base};
    if (with_memory) wanted.emplace_back(names::memory);
    packer_ = TRY(cluster::Packer::open(parcel_, wanted));
    return {};
  }

  Result<> take(const cluster::Answer& answer) {
    const auto call = calls_.find(answer.number);
    if (call == calls_.end()) return {};
    const std::optional<Error>& error = answer.error;
    call->second.caller.answer(error
                                   ? refuse(error->code, error->message, error->hint)
                                   : Result<Response>({printable_lines(answer.text), answer.json}));
    calls_.erase(call);
    return {};
  }

  Result<> take(const cluster::Piece& piece) {
    if (!unpacker_) {
      task_.progress("collecting the work");
      TRY(os::remove_tree(parcel_, arriving_folder));
      os::Dir folder = TRY(parcel_.make_dir(arriving_folder, 0700));
      unpacker_.emplace(std::move(folder), room_for_parcel(task_.spec.budget));
    }
    return unpacker_->add(piece);
  }

  // After a refusal nothing has run, so the earlier result stays.
  Result<> take(cluster::ParcelEnd /*end*/) {
    if (!unpacker_) return cluster::Line::malformed();
    const os::Dir& arrived = unpacker_->folder();
    const auto outcome = os::decode<cluster::Outcome>(
        TRY(arrived.read_file(names::outcome, cluster::max_message_size)));
    if (!outcome) return cluster::Line::malformed();
    for (const char* name : {names::result, names::memory, names::outcome}) {
      if (outcome->refusal && !arrived.contains(name)) continue;
      TRY(os::remove_tree(parcel_, name));
      if (arrived.contains(name)) TRY(arrived.rename(name, parcel_, name));
    }
    unpacker_.reset();
    TRY(os::remove_tree(parcel_, arriving_folder));
    TRY(os::sync_tree(parcel_));
    placement_.is_collected = true;
    TRY(task_.save({{"pod.collected", {{"pod", placement_.pod}}}}, store::Durability::power_loss));
    link_->send(cluster::Release());
    return {};
  }

  Result<> take(cluster::Release /*release*/) {
    is_done_ = placement_.is_collected;
    return {};
  }

  struct Waiting {
    Strings words;
    Caller caller;
  };

  static constexpr pollfd unwatched{.fd = -1};

  Task& task_;
  Placement& placement_;
  const cluster::Kubectl& kubectl_;
  const os::Dir& parcel_;
  bool is_done_ = false;
  bool was_signalled_ = false;
  std::optional<Error> loss_;
  std::map<int64_t, Waiting> calls_;
  int64_t last_number_ = 0;

  os::Clock::time_point began_ = os::Clock::now();
  os::Clock::time_point retry_at_;
  Duration retry_pause_ = first_retry_pause;
  std::optional<cluster::PodFinder> finder_;
  std::string obstacle_;

  // Of the present link.
  cluster::Pod pod_;
  std::optional<cluster::PodLink> link_;
  std::optional<Stage> stage_;
  std::string directions_;  // As last sent.
  int64_t last_sent_ = 0;
  std::optional<cluster::Packer> packer_;
  std::optional<cluster::Unpacker> unpacker_;
};

}  // namespace

Result<std::optional<Error>> liaise(Task& task, const cluster::Kubectl& kubectl,
                                    const os::Dir& parcel, int output) {
  LogEcho echo = TRY(LogEcho::open(task.folder, output));
  Result<std::optional<Error>> loss = Liaison(task, kubectl, parcel).attend(echo);
  TRY(task.log.flush());
  echo.finish();
  return loss;
}

}  // namespace mayfly::task
