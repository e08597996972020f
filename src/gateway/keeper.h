// The supervisor's side of one workbench's gateway. It holds the workbench's sockets, starts the
// gateway when one of them is first used, answers its questions and hands its records on.

#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "gateway/errand.h"
#include "gateway/vault.h"

namespace mayfly::gateway {

using Rulings = std::vector<Ruling>;

// Decides on calls to a model. Each function returns the rulings that can now be given, which may
// be on calls that were kept waiting.
class Accountant {
 public:
  virtual ~Accountant() = default;
  virtual Result<Rulings> begin(CallBegun call) = 0;
  virtual Result<Rulings> end(const CallEnded& ended) = 0;

  // The gateway was killed with its calls open. Brings `config` up to date for the next one.
  virtual Result<> start_over(Config& config) = 0;
};

// Puts pleas to a person. It answers each, now or later, through Keeper::rule.
class Arbiter {
 public:
  virtual ~Arbiter() = default;
  virtual Result<> hear(const Plea& plea) = 0;

  // Nobody waits for that one any more.
  virtual Result<> drop(uint64_t id) = 0;
};

class Keeper {
 public:
  // Returns once the records are in the journal.
  using Recorder = std::function<Result<>(const Report&)>;

  // Whether a connection to a host with these addresses may have led to Mayfly's own server.
  using ServerTest = std::function<Result<bool>(const Endpoint&, const Strings& addresses)>;

  // `secrets` are the config's, with their sources; `sockets` are as Config describes.
  Keeper(Config config, Secrets secrets, Vault& vault, const os::Environment& environment,
         Recorder recorder, ServerTest is_own_server, Accountant& accountant, Arbiter& arbiter);
  Result<> watch(std::vector<os::Fd> sockets);

  // Readable when serve() has something to do.
  int fd() const { return poller_.get(); }

  // An error means that the gateway is lost, and with it the task.
  Result<> serve();

  // Returns once they hold. A gateway that is slow to say so is killed, and the next use of a
  // socket starts another.
  Result<> restrict(Restrictions restrictions);

  // On a plea. It does nothing for one that was dropped.
  void rule(const Ruling& ruling);

  // Returns once the rule holds. A refusal says that its port cannot be listened on.
  Result<> allow(const AllowRule& rule);

  // Ends every connection, and records them. Nothing is served afterwards.
  Result<> finish();

  // The same, by a reset of each, and with next to no patience.
  Result<> sever();

 private:
  struct Running {
    Question question;
    Helper helper;
  };

  struct Pleading {
    Strings secrets;
    std::optional<bool> is_granted;
  };

  Result<> start_gateway();
  Result<> hear_gateway();
  Result<> hear(FromGateway message);
  Result<> tell(const ToGateway& message, std::span<const int> descriptors = {});
  Result<> note(FromGateway& message);
  Result<> impose(const ToGateway& message, Duration patience);
  Result<bool> is_heeded(const ToGateway& message, Duration patience);
  Result<> listen_for(const AllowRule& rule);
  Result<> take(const Plea& plea);
  Result<> take(PleaEnded ended);
  bool is_released(const Secret& secret) const;
  Result<> dismiss_gateway(Duration patience);
  Result<> close(Duration patience);
  Result<> end_forbidden_errands();
  std::optional<Answer> refusal_of(const Question& question) const;
  Result<> hear_errand(std::list<Running>::iterator errand);
  Result<> take(const Report& report);
  Result<> take(const Question& question);
  Result<> give_clearance(const Question& question);
  Result<Rulings> account_for(FromGateway& message);
  bool is_to_be_dialled(const std::string& host) const;
  Result<> add(int fd);
  void remove(int fd);

  Config config_;
  Secrets secrets_;
  Vault& vault_;
  const os::Environment& environment_;
  Recorder recorder_;
  ServerTest is_own_server_;
  Accountant& accountant_;
  Arbiter& arbiter_;
  std::set<uint64_t> open_calls_;
  std::map<uint64_t, Pleading> pleas_;
  std::set<Endpoint> added_listeners_;

  os::Fd poller_;
  std::vector<os::Fd> sockets_;
  std::optional<Helper> gateway_;
  std::list<Running> errands_;
};

}  // namespace mayfly::gateway
