// Gets an image out of a registry or a docker archive, through skopeo. That runs on the host with
// the user's variables, so the user's own mirrors, logins and signature policy apply, and none of
// them enters a workbench.

#pragma once

#include "task/state/task.h"

namespace mayfly::task {

// For what is fetched, and again for that together with what is unpacked.
inline constexpr uint64_t max_image_size = 64 * gibibyte;

// For each step.
inline constexpr Duration image_timeout = std::chrono::hours(1);

// "skopeo" or "umoci", on the user's PATH and outside `repository`.
Result<std::string> find_image_program(const Host& host, const std::string& repository,
                                       const std::string& name);

// What the source stands for at this moment.
Result<std::string> ask_image_digest(Task& task, const ImageSource& source);

// Writes an OCI layout with that one image into the task's scratch folder. Returns its path from
// the task's folder.
Result<std::string> fetch_image(Task& task, const ImageSource& source);

// For a step that ends because the task is stopping.
Failure image_called_off();

// Why skopeo or umoci failed, from what it printed.
std::string last_complaint(std::string_view output);

}  // namespace mayfly::task
