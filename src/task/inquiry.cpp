#include "task/inquiry.h"

#include <unistd.h>

#include <fmt/core.h>

#include "store/layout.h"
#include "task/execution.h"

namespace mayfly::task {
namespace {

constexpr Duration inquiry_patience = std::chrono::minutes(2);
constexpr uint64_t max_list_size = 256 * mebibyte;
constexpr uint64_t max_pack_size = gibibyte;

using Consumer = std::function<Result<>(std::string_view)>;

// Returns whether the script succeeded.
Result<bool> ask(Task& task, std::string script, uint64_t limit, const Consumer& consume) {
  sandbox::Program program = program_for(task, shell_command(std::move(script)));
  if (task.equipment.git)
    program.environment["PATH"] = joined(task.equipment.git->search_path, ":");
  program.environment = {{"PATH", program.environment["PATH"] + ":/usr/bin:/bin"},
                         {"GIT_CONFIG_COUNT", "1"},
                         {"GIT_CONFIG_KEY_0", "core.fsmonitor"},
                         {"GIT_CONFIG_VALUE_0", ""}};
  const auto on_output = [&](Stream stream, std::string_view bytes) -> Result<bool> {
    if (bytes.size() > limit) return false;
    limit -= bytes.size();
    if (stream == Stream::output) TRY(consume(bytes));
    return true;
  };
  const Room room{.layers = {task.folder.path(store::layout::work)}, .needs_git = true};
  const Ending ending = TRY(execute(task, room, std::move(program),
                                    {.deadline = os::Clock::now() + inquiry_patience,
                                     .on_output = on_output,
                                     .is_inquiry = true}));
  return ending.cause == Ending::Cause::exit && ending.status->ok();
}

// The type of a file that the task has written in its .git, or zero.
mode_t written_type(const Task& task, std::string_view name) {
  const auto found = task.folder.status(fmt::format("{}/.git/{}", store::layout::work, name));
  return found && *found ? (*found)->st_mode & S_IFMT : 0;
}

// Git would wait on a FIFO until the patience ran out.
bool is_worth_asking(const Task& task, std::string_view about) {
  return written_type(task, about) != 0 && written_type(task, "HEAD") != S_IFIFO &&
         written_type(task, "index") != S_IFIFO;
}

}  // namespace

Result<workspace::IndexChanges> ask_index_changes(Task& task) {
  workspace::IndexChanges changes;
  if (!is_worth_asking(task, "index")) return changes;
  std::string answer;
  const std::string script =
      "exec git diff-index --cached -z --name-status --no-renames --diff-filter=AD " +
      task.base.visible_commit + " --";
  const auto collect = [&](std::string_view bytes) {
    answer += bytes;
    return Result<>();
  };
  if (!TRY(ask(task, script, max_list_size, collect))) return changes;
  const auto words = split(answer, '\0');
  for (size_t at = 0; at + 1 < words.size(); at += 2) {
    (words[at] == "A" ? changes.added : changes.removed).emplace(words[at + 1]);
  }
  return changes;
}

Result<> save_side_work(Task& task) {
  const Result<os::Dir> branches =
      task.folder.open_dir(fmt::format("{}/.git/refs/heads", store::layout::work));
  const bool has_branches = branches && branches->list().value_or(Strings()) != Strings{"work"};
  const bool moved_refs = has_branches || written_type(task, "HEAD") != 0 ||
                          written_type(task, "refs/stash") != 0 ||
                          written_type(task, "packed-refs") != 0;
  if (!moved_refs || !is_worth_asking(task, "objects")) return {};
  os::Fd file;
  const auto collect = [&](std::string_view bytes) -> Result<> {
    if (!file)
      file =
          TRY(task.folder.open_file(store::layout::side_work, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    return os::write_all(file.get(), bytes, store::layout::side_work);
  };
  const std::string script = fmt::format(
      "git log --reverse --format=email --patch --binary --branches ^HEAD ^{}; "
      "for one in $(git stash list --format=%H); do git stash show -u -p --binary $one; done",
      task.base.visible_commit);
  TRY(ask(task, script, max_pack_size, collect));
  if (!file) return {};
  TRY(checked(::fsync(file.get()), "sync", store::layout::side_work));
  task.record.notes.push_back(
      "The task left work on another branch or in a stash. It is unchecked and not in the "
      "result: " +
      task.folder.path(store::layout::side_work));
  return {};
}

Result<std::optional<workspace::OwnCommits>> ask_own_commits(Task& task) {
  if (!is_worth_asking(task, "objects")) return std::optional<workspace::OwnCommits>();
  workspace::OwnCommits own;
  own.pack = TRY(task.scratch.open_file("own.pack", O_RDWR | O_CREAT | O_TRUNC, 0600));

  // The answer is the head's name, a line feed and the pack.
  const size_t name_size = task.base.visible_commit.size();
  const auto collect = [&](std::string_view bytes) {
    const std::string_view part = bytes.substr(0, name_size + 1 - own.head.size());
    own.head += part;
    return os::write_all(own.pack.get(), bytes.substr(part.size()), "the task's commits");
  };
  const std::string script = fmt::format(
      R"(git rev-parse --verify HEAD && printf 'HEAD\n^{}\n' | git pack-objects -q --revs --stdout)",
      task.base.visible_commit);
  const bool answered = TRY(ask(task, script, max_pack_size, collect));
  own.head.resize(name_size);
  if (answered && os::from_hex(own.head)) return std::optional(std::move(own));
  task.record.notes.emplace_back(
      "The task's commits became one: its git could not hand them over, or they are over 1 GiB.");
  return std::optional<workspace::OwnCommits>();
}

}  // namespace mayfly::task
