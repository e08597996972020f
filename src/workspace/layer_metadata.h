// A cached layer's folder: the layer in files/, and beside it lines of a name, a space and a value.

#pragma once

#include <functional>
#include <map>

#include "os/dir.h"
#include "workspace/missing_content.h"

namespace mayfly::workspace {

// A folder in a family that is being written, or whose writer died.
inline constexpr std::string_view unfinished_prefix = "unfinished-";

using LayerMetadata = std::map<std::string, std::string>;
Result<LayerMetadata> read_layer_metadata(const os::Dir& cache, const std::string& layer);

// A list is one value: in hexadecimal, with a NUL after each item.
std::string list_value(const Strings& items);
Strings list_in(std::string_view value);

// `checkout` is the root of the worktree in which the content was found to be missing.
void put_missing_content(LayerMetadata& metadata, const MissingContent& missing_content,
                         const std::string& checkout);
MissingContent missing_content_in(LayerMetadata& metadata);

// The folder appears whole or not at all, even after a power loss.
Result<> publish(const os::Dir& family, const std::string& name,
                 const std::function<Result<LayerMetadata>(const os::Dir& folder)>& fill);

struct LayerVersion {
  std::string name;
  std::optional<LayerMetadata> metadata;  // Nothing if it has yet to be written.
};

// A layer never changes. If its missing content may have arrived, a new version gets another name.
Result<LayerVersion> current_layer_version(const os::Dir& cache, const std::string& name,
                                           const std::string& checkout);

}  // namespace mayfly::workspace
