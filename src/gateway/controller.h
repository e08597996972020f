// The supervisor's side of one workbench's gateway. It holds the workbench's sockets, starts the
// gateway when one of them is first used, answers its queries and passes its records to the
// journal.

#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "gateway/helper_process.h"
#include "gateway/secrets/vault.h"

namespace mayfly::gateway {

using Decisions = std::vector<Decision>;

// Decides on calls to a model. Each function returns the decisions that can now be given, which may
// be on calls that were kept waiting.
class ModelCallMeter {
 public:
  virtual ~ModelCallMeter() = default;
  virtual Result<Decisions> begin(CallBegun call) = 0;
  virtual Result<Decisions> end(const CallEnded& ended) = 0;

  // The gateway was killed with its calls open. Brings `config` up to date for the next one.
  virtual Result<> on_gateway_killed(Config& config) = 0;
};

// Asks a person about held requests. It answers each, now or later, by GatewayController::decide.
class ApprovalHandler {
 public:
  virtual ~ApprovalHandler() = default;
  virtual Result<> hold(const HeldRequest& held_request) = 0;

  // The task no longer waits for that request.
  virtual Result<> drop(uint64_t id) = 0;
};

class GatewayController {
 public:
  // Returns once the records are in the journal.
  using Recorder = std::function<Result<>(const TrafficReport&)>;

  // Whether a connection to a host with these addresses may have led to Mayfly's own server.
  using ServerTest = std::function<Result<bool>(const Endpoint&, const Strings& addresses)>;

  // `secrets` are the config's, with their sources; `sockets` are as Config describes.
  GatewayController(Config config, Secrets secrets, Vault& vault,
                    const os::Environment& environment, Recorder recorder, ServerTest is_own_server,
                    ModelCallMeter& meter, ApprovalHandler& approvals);
  Result<> watch(std::vector<os::Fd> sockets);

  // Readable when serve() has something to do.
  int fd() const { return poller_.get(); }

  // An error means that the gateway is lost, and with it the task.
  Result<> serve();

  // Returns once they are enforced. A gateway that is slow to confirm is killed, and the next
  // use of a socket starts another.
  Result<> restrict(Restrictions restrictions);

  // Decides a held request. Does nothing if the request was dropped.
  void decide(const Decision& decision);

  // Returns once the rule holds. A refusal says that its port cannot be listened on.
  Result<> allow(const AllowRule& rule);

  // Ends every connection, and records them. Nothing is served afterwards.
  Result<> finish();

  // As finish(), but resets each connection and waits only briefly for the gateway.
  Result<> sever();

 private:
  struct RunningHelper {
    HostQuery question;
    HelperProcess helper;
  };

  struct HeldState {
    Strings secrets;
    std::optional<bool> is_granted;
  };

  Result<> start_gateway();
  Result<> receive_from_gateway();
  Result<> handle(FromGateway message);
  Result<> send(const ToGateway& message, std::span<const int> descriptors = {});
  Result<> note(FromGateway& message);
  Result<> impose(const ToGateway& message, Duration timeout);
  Result<bool> is_applied(const ToGateway& message, Duration timeout);
  Result<> listen_for(const AllowRule& rule);
  Result<> take(const HeldRequest& held_request);
  Result<> take(HeldRequestEnded ended);
  bool is_released(const Secret& secret) const;
  Result<> stop_gateway(Duration timeout);
  Result<> close(Duration timeout);
  Result<> end_forbidden_helpers();
  std::optional<HostReply> refusal_of(const HostQuery& question) const;
  Result<> receive_from_helper(std::list<RunningHelper>::iterator helper);
  Result<> take(const TrafficReport& report);
  Result<> take(const HostQuery& question);
  Result<> give_clearance(const HostQuery& question);
  Result<Decisions> account_for(FromGateway& message);
  bool is_to_be_dialled(const std::string& host) const;
  Result<> add(int fd);
  void remove(int fd);

  Config config_;
  Secrets secrets_;
  Vault& vault_;
  const os::Environment& environment_;
  Recorder recorder_;
  ServerTest is_own_server_;
  ModelCallMeter& meter_;
  ApprovalHandler& approvals_;
  std::set<uint64_t> open_calls_;
  std::map<uint64_t, HeldState> held_requests_;
  std::set<Endpoint> added_listeners_;

  os::Fd poller_;
  std::vector<os::Fd> sockets_;
  std::optional<HelperProcess> gateway_;
  std::list<RunningHelper> helpers_;
};

}  // namespace mayfly::gateway
