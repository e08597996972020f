#include "task/tool_digest.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "os/digest.h"
#include "os/path.h"
#include "task/escalation.h"

namespace mayfly::task {
namespace {

bool is_interpreter(std::string_view word) {
  return matches_whole(
      "((ba|da|k|z|fi)?sh|python|pypy|node|nodejs|deno|bun|tsx|ts-node|perl|ruby|php|lua|java|"
      "Rscript|pwsh|uv|go|[gm]?awk|make)[0-9.]*",
      os::name_of(word));
}

std::optional<struct stat> regular_file_at(const std::string& path) {
  struct stat found{};
  if (::stat(path.c_str(), &found) < 0 || !S_ISREG(found.st_mode)) return std::nullopt;
  return found;
}

Strings code_files(const std::string& program, const HostCommand& command) {
  Strings files{program};
  bool awaits_script = false;
  for (const std::string& word : command.words) {
    std::string path = os::absolute(word, command.directory);
    if (awaits_script && !is_interpreter(word) && regular_file_at(path)) {
      files.push_back(std::move(path));
      awaits_script = false;
      continue;
    }
    // After -c the script is the next word itself.
    awaits_script = is_interpreter(word) || (awaits_script && word != "-c");
    // A word may be a shell's command line.
    for (const std::string_view part : split(word, ' ')) {
      path = os::absolute(part, command.directory);
      const std::optional<struct stat> found = regular_file_at(path);
      if (found && (found->st_mode & 0111) != 0) files.push_back(std::move(path));
    }
  }
  return files;
}

Result<std::string> content_digest(const std::string& path) {
  const os::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file) {  // A program may be run without being readable.
    const struct stat found = regular_file_at(path).value_or((struct stat){});
    return fmt::format("{} {}", found.st_size, os::nanoseconds(found.st_ctim));
  }
  os::Hasher hasher(os::HashKind::sha256);
  TRY(os::read_pieces(file.get(), path, [&](std::string_view piece) -> Result<> {
    hasher.update(piece);
    return {};
  }));
  return hasher.finish();
}

}  // namespace

Result<std::string> program_digest(const Host& host, const Tool& tool) {
  const Result<std::string> program =
      locate_host_program(host, tool.command(), "the tool " + tool.name);
  if (!program) return refuse("tool.missing", program.error().message, program.error().hint);
  Strings digests;
  for (const std::string& path : code_files(*program, tool.command())) {
    digests.push_back(TRY(content_digest(path)));
  }
  return os::sha256(joined(digests, "\n"));
}

}  // namespace mayfly::task
