// The layers and files that a task's workbenches are made of. The phases fill it in from the top.

#pragma once

#include <memory>
#include <optional>

#include "model/network/package_settings.h"
#include "os/path.h"
#include "store/layout.h"
#include "task/admission/task_plan.h"
#include "task/runner/workspace_driver.h"
#include "workspace/capture/capture.h"

namespace mayfly::task {

struct SetupResult {
  os::Dir folder;  // Unset without a set-up.
  os::Dir lock;
  PackageSettings settings;
  Strings made_on;  // The layers over the base that it was made on.
};

struct Carried {
  Strings folders;    // By their paths in the user's checkout, which are also those inside.
  std::string layer;  // Holds the carried files; empty if there are none.
};

struct Workspace {
  HostTools host_tools;
  workspace::Oid dirty_commit;  // With workspace.dirty, once the changes have passed the gates.
  std::unique_ptr<WorkspaceDriver> driver;
  os::Dir scratch;
  std::optional<workspace::Objects> objects;
  workspace::Base base;
  Carried carried;
  SetupResult setup;
  workspace::Capture capture;

  int scratch_folders = 0;  // Made so far.

  // A new folder in the scratch folder, by its path from the task's.
  Result<std::string> new_scratch_folder() {
    const std::string name = std::to_string(++scratch_folders);
    TRY(scratch.make_dir(name));
    return os::join(store::layout::scratch, name);
  }
};

}  // namespace mayfly::task
