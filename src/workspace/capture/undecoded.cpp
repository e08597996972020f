#include "workspace/capture/undecoded.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "workspace/scan.h"

namespace mayfly::workspace {
namespace {

// Shorter lines, such as "---" or "}", are in any text. A line's start is what an append leaves.
constexpr size_t min_telling_line_size = 4;
constexpr size_t line_start_size = 16;

std::vector<std::string_view> line_starts_in(std::string_view content) {
  std::vector<std::string_view> starts;
  for (const std::string_view line : split(content, '\n')) {
    if (trim(line).size() >= min_telling_line_size)
      starts.push_back(trim(line).substr(0, line_start_size));
  }
  return starts;
}

}  // namespace

Result<StoredForms> StoredForms::read(const Base& base, const std::string& filter, Filters& filters,
                                      Objects& objects) {
  StoredForms forms;
  const Tree files = TRY(find_files(objects, base.head_tree, Globs(Strings{"*"})));
  for (const auto& [path, name] : TRY(filters.select(base.tree, files))) {
    const Oid& blob = files.at(path).oid;
    if (name != filter || !forms.blobs_.insert(blob).second) continue;
    const std::string content = TRY(objects.read(blob, max_captured_file_size));
    for (const std::string_view start : line_starts_in(content)) forms.line_starts_.emplace(start);
  }
  return forms;
}

Result<StoredForms::Origin> StoredForms::origin_of(const Repository& repository, const Base& base,
                                                   const std::string& path, const Oid& blob,
                                                   Objects& objects) const {
  if (blobs_.contains(blob)) return Origin::copy;
  const std::string content = TRY(objects.read(blob, max_captured_file_size));
  const auto is_stored = [&](std::string_view start) { return line_starts_.contains(start); };
  if (std::ranges::any_of(line_starts_in(content), is_stored)) return Origin::derived;

  // Held work is also captured when the repository has gone, and then there is no history to ask.
  const Result<std::string> versions =
      repository.git.run({"rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                          base.anchor, "--", ":(literal)" + path});
  return versions && versions->find(blob) != std::string::npos ? Origin::derived : Origin::own;
}

}  // namespace mayfly::workspace
