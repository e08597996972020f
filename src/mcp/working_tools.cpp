// The tools that run commands and handle files. Declared in visit.h.

#include <unistd.h>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "mcp/visit.h"
#include "model/mcp_protocol.h"
#include "task/recovery.h"
#include "task/stored_work.h"
#include "task/taking.h"
#include "task/workbench_files.h"

namespace mayfly::mcp {
namespace {

using mcp_protocol::text_of;

// New files are entered in a copy of the index, so the task's own git sees no change.
constexpr const char* diff_script = R"(
index=$(mktemp) || exit
trap 'rm -f "$index"' EXIT
cp -p .git/index "$index" && export GIT_INDEX_FILE="$index" && git add --intent-to-add --all &&
  git diff --no-color --no-ext-diff --no-textconv "$@" --)";

size_t output_limit(const Visit& visit) {
  return visit.arguments.at("max_output").get<size_t>();
}

Result<task::ExecResult> run_in(const Visit& visit, const task::Remote& remote,
                                task::ExecRequest request, std::string_view input = {}) {
  request.max_output = output_limit(visit);
  task::CapturedCommand command =
      TRY(visit.explained(task::CapturedCommand::start(remote, std::move(request), input)));
  return visit.explained(command.finish());
}

Result<task::ExecResult> await_file(const Visit& visit, Result<task::CapturedCommand> command) {
  if (!command) return visit.explained<task::ExecResult>(Failure(command.error()));
  return visit.explained(task::finish_with_file(*command, text_of(visit.arguments, "path")));
}

Result<task::ExecResult> fetch(const Visit& visit, const task::Remote& remote) {
  return await_file(visit, task::start_reading(remote, text_of(visit.arguments, "path")));
}

Result<Json> put(const Visit& visit, const task::Remote& remote, std::string_view content,
                 Strings warnings = {}) {
  const task::ExecResult result = TRY(
      await_file(visit, task::start_writing(remote, text_of(visit.arguments, "path"), content)));
  warnings.insert(warnings.end(), result.warnings.begin(), result.warnings.end());
  return Json{{"size", content.size()}, {"warnings", warnings}};
}

// Overlapping edits of one file would undo each other.
Result<task::Remote> enter_to_write(const Visit& visit) {
  task::Remote remote = TRY(visit.custody.enter(visit.id, visit.remark));
  TRY(visit.custody.take_turn(visit.id));
  return remote;
}

// Whole lines, unless the first alone is over `limit`.
Json lines_of(std::string_view text, int64_t first, int64_t count, size_t limit) {
  std::string content;
  bool is_cut = false;
  int64_t number = 0;
  Json next;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    if (++number < first || !next.is_null()) continue;
    if (number > first &&
        (is_cut || number - first >= count || content.size() + line.size() > limit)) {
      next = number;
    } else {
      is_cut = line.size() > limit;
      content += is_cut ? shortened(line, limit) : line;
    }
  }
  return {
      {"content", content}, {"total_lines", number}, {"next_line", next}, {"truncated", is_cut}};
}

Result<Json> live_diff(const Visit& visit, const TaskRecord& record) {
  const task::Remote remote = TRY(visit.custody.enter(visit.id, visit.remark));
  const store::Store store = TRY(task::open_store(visit.custody.host()));
  const os::Dir folder = TRY(store.tasks().open_dir(visit.id));
  const workspace::BaseCache cache = TRY(workspace::BaseCache::open(store.home()));
  const std::optional<workspace::Base> base = TRY(cache.pinned(folder));
  if (!base) return refuse("task.preparing", "the workbench has no files yet", "Try again later.");

  const bool is_stat = visit.arguments.value("stat", false);
  const task::ExecResult result =
      TRY(run_in(visit, remote,
                 {.command = {"sh", "-c", diff_script, "diff", is_stat ? "--stat" : "--patch",
                              base->visible_commit},
                  .directory = record.repository,
                  .is_logged = false}));
  if (result.exit_code != 0) {
    return refuse(
        "diff.failed",
        "the workbench's git cannot make the patch: " + shortened(trim(result.errors.text), 1000),
        "It needs git and the .git folder. Finishing needs neither.");
  }
  return Json{{"patch", result.output.text},
              {"truncated", result.output.is_cut},
              {"warnings", result.warnings}};
}

Result<Json> stored_diff(const Visit& visit) {
  const task::Host& host = visit.custody.host();
  store::Store store = TRY(task::open_store(host));
  const os::Fd file = TRY(os::memory_file());
  TRY(task::write_diff(host, store, visit.id, {.summary = visit.arguments.value("stat", false)},
                       file.get()));
  const size_t limit = output_limit(visit);
  std::string patch(limit + 1, '\0');
  const ssize_t size =
      TRY(checked(::pread(file.get(), patch.data(), patch.size(), 0), "read a patch"));
  patch.resize(static_cast<size_t>(size));
  return Json{{"patch", shortened(patch, limit)},
              {"truncated", patch.size() > limit},
              {"warnings", Strings()}};
}

}  // namespace

Result<Json> run_command(const Visit& visit) {
  const Json& arguments = visit.arguments;
  task::ExecRequest request{
      .command = shell_command(text_of(arguments, "command")),
      .directory = text_of(arguments, "cwd"),
      .timeout_milliseconds = 1000 * arguments.at("timeout_seconds").get<int64_t>()};
  for (const auto& [name, value] : mcp_protocol::member(arguments, "env").items()) {
    request.environment[name] = value.get<std::string>();
  }
  const task::Remote remote = TRY(visit.custody.enter(visit.id, visit.remark));
  visit.remark("running the command");
  return mcp_protocol::parse(
      task::exec_json(TRY(run_in(visit, remote, std::move(request), text_of(arguments, "stdin")))));
}

Result<Json> read_file(const Visit& visit) {
  const task::Remote remote = TRY(visit.custody.enter(visit.id, visit.remark));
  const task::ExecResult file = TRY(fetch(visit, remote));
  Json result = lines_of(file.output.text, visit.arguments.at("line").get<int64_t>(),
                         visit.arguments.at("lines").get<int64_t>(), output_limit(visit));
  result["warnings"] = file.warnings;
  return result;
}

Result<Json> write_file(const Visit& visit) {
  const task::Remote remote = TRY(enter_to_write(visit));
  return put(visit, remote, text_of(visit.arguments, "content"));
}

Result<Json> edit_file(const Visit& visit) {
  const Json& arguments = visit.arguments;
  const task::Remote remote = TRY(enter_to_write(visit));
  const task::ExecResult file = TRY(fetch(visit, remote));
  const std::string content =
      TRY(task::edited(file.output.text, text_of(arguments, "old_text"),
                       text_of(arguments, "new_text"), arguments.value("replace_all", false)));
  return put(visit, remote, content, file.warnings);
}

// The stored patch is against the real commit, and could quote a hidden file.
Result<Json> show_diff(const Visit& visit) {
  const TaskRecord record = TRY(visit.custody.find(visit.id));
  if (is_live(record.state())) return live_diff(visit, record);
  if (is_held(record.state()) && !visit.custody.ceiling().workspace.hide.empty()) {
    return refuse("task.ended", "the spec hides files, so only a live workbench shows its patch",
                  "If it has retries left, run a command in it first.");
  }
  return stored_diff(visit);
}

}  // namespace mayfly::mcp
