#include "task/session/seen_steps.h"

#include <unistd.h>

#include "os/wire.h"
#include "store/layout.h"

namespace mayfly::task {
namespace {

constexpr off_t step_key_size = sizeof(uint64_t);

// Where the last whole key ends. A full disk may have left part of another.
Result<off_t> end_of_keys(const os::Fd& file) {
  const off_t size =
      TRY(checked(::lseek(file.get(), 0, SEEK_END), "seek in", store::layout::steps));
  return size - size % step_key_size;
}

}  // namespace

Result<std::vector<uint64_t>> load_seen_steps(const os::Dir& folder) {
  std::vector<uint64_t> keys;
  if (!folder.contains(store::layout::steps)) return keys;
  const os::Fd file = TRY(folder.open_file(store::layout::steps));
  const off_t end = TRY(end_of_keys(file));
  keys.resize(std::min(static_cast<size_t>(end / step_key_size), gateway::max_known_steps));
  const off_t size = std::ssize(keys) * step_key_size;
  TRY(checked(::pread(file.get(), keys.data(), static_cast<size_t>(size), end - size), "read",
              store::layout::steps));
  return keys;
}

Result<> add_seen_steps(const os::Dir& folder, std::span<const gateway::SeenStep> steps) {
  if (steps.empty()) return {};
  std::string keys;
  for (const gateway::SeenStep& step : steps) keys += os::encode(step.key);
  const os::Fd file = TRY(folder.open_file(store::layout::steps, O_WRONLY | O_CREAT, 0600));
  const off_t end = TRY(end_of_keys(file));
  TRY(checked(::lseek(file.get(), end, SEEK_SET), "seek in", store::layout::steps));
  return os::write_all(file.get(), keys, "the list of the task's steps");
}

}  // namespace mayfly::task
