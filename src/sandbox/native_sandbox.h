// A workbench on the host's kernel: a set of namespaces whose first process is Mayfly's init.

#pragma once

#include "sandbox/identity.h"
#include "sandbox/sandbox.h"

namespace mayfly::sandbox {

class NativeSandbox : public Sandbox {
 public:
  // Starts init, which makes its namespaces while the caller works out the rest.
  static Result<NativeSandbox> launch();

  Result<NetworkFds> construct(const SandboxConfig& sandbox_config,
                               const std::function<Result<>()>& meanwhile) override;
  Result<> make_cgroup(const os::Dir& folder, const os::Environment& user, uint64_t memory,
                       uint64_t processes) override;
  Cgroup& cgroup() override { return cgroup_; }
  bool shows_processes() const override { return true; }
  Result<os::Dir> open_inside(const std::string& path) const override;
  pid_t init_in(const os::Dir& proc) const override;
  std::optional<uid_t> id_lent_by_root() const override {
    return identity_.from_root ? std::optional(identity_.host_uid) : std::nullopt;
  }
  void give_way() override;
  Result<Streams> start(const Program& program) override;
  Result<JoinedProgram> join(Program program) override;
  int fd() const override { return channel_.fd(); }
  Result<std::optional<os::ExitStatus>> next() override;
  uint64_t processes_at_exit() const override { return processes_at_exit_; }
  void signal(int number) override;
  Result<> set_frozen(bool frozen) override;
  Result<> set_paused(bool paused) override;  // With the cgroup's freezer, or else with SIGSTOP.
  void kill() override;
  void destroy() override;

 protected:
  // With `starts_runsc`, init starts that in place of the program.
  Result<NetworkFds> construct_init(SandboxConfig sandbox_config, bool starts_runsc,
                                    const std::function<Result<>()>& meanwhile);

 private:
  NativeSandbox(Identity identity, os::Child init, os::Channel channel)
      : identity_(identity), init_(std::move(init)), channel_(std::move(channel)) {}

  Identity identity_;
  os::Child init_;
  os::Channel channel_;
  os::Fd autogroup_;
  bool is_paused_ = false;
  Cgroup cgroup_;
  std::optional<uint64_t> max_file_size_;
  std::optional<uint64_t> max_processes_;
  uint64_t processes_at_exit_ = 0;
};

}  // namespace mayfly::sandbox
