#include "task/task.h"

#include "os/path.h"
#include "store/layout.h"

namespace mayfly::task {

void Task::request_stop(Reason reason, Duration new_patience) {
  patience = stop ? std::min(patience, new_patience) : new_patience;
  if (!stop) stop = std::move(reason);
}

Result<std::string> Task::new_scratch_folder() {
  const std::string name = std::to_string(++scratch_folders);
  TRY(scratch.make_dir(name));
  return os::join(store::layout::scratch, name);
}

}  // namespace mayfly::task
