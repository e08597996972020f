#include "server/chores.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "os/digest.h"
#include "os/wire.h"
#include "review/redactor.h"
#include "server/exporter.h"
#include "store/submissions.h"
#include "task/detach.h"
#include "task/driving.h"
#include "task/narrowing.h"
#include "task/obedience.h"
#include "task/recovery.h"
#include "task/redacting.h"

namespace mayfly::server {
namespace {

constexpr size_t max_briefing_size = 16 * mebibyte;

struct PassedLayer {
  SpecLayer layer;

  void fields(auto& visit) {
    SpecSource& source = layer.source;
    visit(source.name, source.directory, source.home, source.is_flag, layer.key, layer.values);
  }
};

struct Briefing {
  Chore chore;
  std::string directory;
  std::string repository;
  std::vector<PassedLayer> layers;
  Strings spec_files;

  void fields(auto& visit) { visit(chore, directory, repository, layers, spec_files); }
};

struct Admitted {
  task::Proposal proposal;
  workspace::Oid start;
};

Result<Admitted> admit_request(const task::Host& host, const Briefing& briefing,
                               const std::string& text) {
  const Json request = Json::parse(text, nullptr, false);
  if (!request.is_object()) return fail("store.damaged", "the submission cannot be read");
  task::Proposal ceiling{.spec_files = briefing.spec_files};
  ceiling.repository.root = briefing.repository;
  for (const PassedLayer& passed : briefing.layers) ceiling.layers.push_back(passed.layer);
  const bool is_driven = request.value("driven", false);
  if (is_driven) ceiling.layers.push_back(task::layer_of(host, task::driven_flag()));
  ceiling.spec = TRY(task::compose_spec(ceiling.layers));
  // Whoever may submit may also exec, so a command of the client's own gives it nothing more.
  task::Proposal proposal =
      TRY(task::narrow(host, ceiling, request.value("wishes", Json()),
                       is_driven ? task::ClientCommand::refused : task::ClientCommand::allowed));
  const AgentSpec& agent = proposal.spec.agent;
  if (!is_driven && agent.command.empty() && agent.preset.empty()) {
    return refuse("usage", "there is no command to run",
                  "Give agent.command, or ask for driven=true, or start the server with --agent.");
  }
  workspace::Oid start = TRY(task::admit(host, proposal));
  return Admitted{std::move(proposal), std::move(start)};
}

std::string submission_title(const Spec& spec, const Redact& redact) {
  std::string purpose(trim(spec.objective));
  if (purpose.empty() && !spec.agent.command.empty()) {
    purpose = "Run " + command_text(spec.agent.command);
  }
  if (purpose.empty()) purpose = "Open a workbench";
  return shortened(trim(cut(redact(purpose), '\n').first), 200);
}

Result<Json> submit_request(const task::Host& host, const Briefing& briefing) {
  const Chore& chore = briefing.chore;
  store::Store store = TRY(store::Store::open(host.store));
  store::Submissions submissions(store, briefing.repository);
  store::Submission fresh{.id = os::to_hex(os::random_bytes(8)),
                          .key = chore.subject,
                          .digest = os::sha256(chore.request)};
  // Before admission, which a repeated request may fail: the first has taken its name.
  std::optional<store::Submission> stored = TRY(submissions.with_key(fresh.key));
  if (!stored) {
    const Spec spec = TRY(admit_request(host, briefing, chore.request)).proposal.spec;
    TRY(task::refuse_if_halted(store, spec.task_class));
    fresh.title = submission_title(spec, task::redaction_for(spec, host.environment));
    fresh.task_class = spec.task_class;
    fresh.submitted = os::unix_milliseconds();
    stored = TRY(submissions.add(fresh, chore.request));
  }
  if (stored->digest == fresh.digest)
    return Json{{"id", stored->id}, {"is_new", stored->id == fresh.id}};
  return refuse("submission.key_reused", "that Idempotency-Key was used for another request",
                "Give each request a key of its own.");
}

Result<> start_queued(const task::Host& host, const Briefing& briefing) {
  const std::string& id = briefing.chore.subject;
  std::optional<store::Store> store = TRY(store::Store::open(host.store));
  const std::string request = TRY(store::Submissions(*store, briefing.repository).request_of(id));
  store.reset();
  const Admitted admitted = TRY(admit_request(host, briefing, request));
  const auto supervisor = [&](store::Store& opened,
                              task::RunOptions options) -> Result<TaskRecord> {
    store::Submissions submissions(opened, briefing.repository);
    TRY(submissions.bind_next_task(id));
    options.on_created = [&, tell = options.on_created](const TaskRecord& record) {
      (void)submissions.confirm_start(id);  // The task exists by now, and has to go on.
      tell(record);
    };
    return task::run(host, opened, admitted.proposal, admitted.start, std::move(options));
  };
  TRY(task::start_supervisor(host, {}, supervisor)).supervisor.release();
  return {};
}

Result<> take_out_of_queue(const task::Host& host, const Briefing& briefing,
                           store::SubmissionState state, const std::string& outcome) {
  store::Store store = TRY(store::Store::open(host.store));
  return store::Submissions(store, briefing.repository)
      .take_out(briefing.chore.subject, state, outcome);
}

Result<> start_or_fail(const task::Host& host, const Briefing& briefing) {
  const Result<> started = start_queued(host, briefing);
  // After a halt that came just now, it goes on waiting.
  if (started || started.error().code == "halted") return {};
  return take_out_of_queue(host, briefing, store::SubmissionState::failed,
                           redacted_json(error_json(started.error()), review::redacted));
}

Result<Json> do_chore(os::Environment environment) {
  const std::string bytes = TRY(os::read_all(STDIN_FILENO, max_briefing_size, "the chore"));
  const std::optional<Briefing> briefing = os::decode<Briefing>(bytes);
  if (!briefing) return refuse("usage", "only `mayfly serve` can ask for a chore");
  const task::Host host = TRY(task::Host::from(std::move(environment), briefing->directory));
  switch (briefing->chore.kind) {
    case Chore::Kind::submit: return submit_request(host, *briefing);
    case Chore::Kind::start: TRY(start_or_fail(host, *briefing)); break;
    case Chore::Kind::cancel:
      TRY(take_out_of_queue(host, *briefing, store::SubmissionState::cancelled, ""));
      break;
    case Chore::Kind::recover: TRY(task::open_store(host)); break;
    case Chore::Kind::trace: TRY(export_traces(host)); break;
  }
  return Json::object();
}

}  // namespace

JobRequest chore_job(const task::Host& host, const Settings& settings, Lane lane,
                     const Chore& chore) {
  Briefing briefing{chore, host.directory};
  if (const std::optional<task::Proposal>& ceiling = settings.ceiling) {
    briefing.repository = ceiling->repository.root;
    briefing.spec_files = ceiling->spec_files;
    for (const SpecLayer& layer : ceiling->layers) briefing.layers.push_back({layer});
  }
  return {lane, {std::string(chore_argument)}, os::encode(briefing)};
}

int chore_main(os::Environment environment) {
  const Result<Json> done = do_chore(std::move(environment));
  (void)os::write_all(STDOUT_FILENO, done ? json_text(*done) : error_json(done.error()),
                      "a result");
  if (done) return 0;
  return done.error().kind == Error::Kind::host ? host_failure_exit : 2;
}

}  // namespace mayfly::server
