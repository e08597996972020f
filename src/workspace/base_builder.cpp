#include "workspace/base_builder.h"

#include <algorithm>

#include <fmt/core.h>

#include "os/path.h"
#include "os/tree.h"
#include "workspace/commits.h"
#include "workspace/history.h"
#include "workspace/layers.h"

namespace mayfly::workspace {
namespace {

// Past this, a new snapshot pays for itself over the next few commits.
constexpr size_t max_files_over_a_snapshot = 2000;

// How far back to look for a snapshot when the whole history is visible.
constexpr int64_t snapshot_search_depth = 10'000;

struct Snapshot {
  std::string name;
  Oid commit;
  Oid tree;
};

std::string lines_of(const std::vector<Oid>& names) {
  std::string text;
  for (const Oid& name : names) text += name + "\n";
  return text;
}

Globs manifest_globs() {
  return Globs({"package.json", "pyproject.toml", "setup.py", "requirements.txt", "Pipfile"});
}

std::string paths_value(const Tree& files) {
  std::string list;
  for (const auto& [path, entry] : files) list += path + '\0';
  return os::to_hex(list);
}

class Builder {
 public:
  Builder(const BaseRequest& request, Objects& objects, const os::Dir& family)
      : request_(request),
        objects_(objects),
        family_(family),
        filter_(objects, request.spec.hide),
        whole_(snapshot_has_history(request.spec)) {}

  Result<> build(const std::string& name) {
    const std::vector<Oid> window =
        TRY(latest_commits(request_.repository, request_.anchor,
                           whole_ ? snapshot_search_depth : request_.spec.history));
    const Oid tree = TRY(read_commit(objects_, request_.commit)).tree;
    const Oid visible_tree = TRY(filter_.apply(tree));
    std::optional<Snapshot> snapshot = TRY(find_snapshot(window, visible_tree));
    if (!snapshot) snapshot = TRY(build_snapshot());

    return publish(name, [&](LayerWriter& layer) -> Result<Facts> {
      const Oid head = TRY(whole_ ? add_whole_history(layer, *snapshot)
                                  : add_recent_history(layer, *snapshot, window));
      TRY(layer.check_out_difference(family_.path(snapshot->name + "/files"), snapshot->tree,
                                     visible_tree));
      TRY(layer.set_head(head));
      const std::string manifests = TRY(manifests_over(*snapshot, visible_tree));
      return Facts{{"manifests", manifests},
                   {"snapshot", snapshot->name},
                   {"commit", request_.commit},
                   {"anchor", request_.anchor},
                   {"tree", tree},
                   {"visible-commit", head},
                   {"visible-tree", visible_tree}};
    });
  }

 private:
  // A layer appears whole or not at all, even after a power loss.
  Result<> publish(const std::string& name,
                   const std::function<Result<Facts>(LayerWriter&)>& fill) {
    os::TemporaryDir folder = TRY(os::TemporaryDir::create(family_, "unfinished-"));
    const os::Dir files = TRY(folder->make_dir("files"));
    LayerWriter layer = TRY(LayerWriter::create(files, objects_, request_.repository.hash));
    std::string text;
    for (const auto& [key, value] : TRY(fill(layer))) text += fmt::format("{} {}\n", key, value);
    TRY(layer.finish());
    TRY(folder->write_file("facts", text));
    TRY(os::sync_tree(*folder));
    return folder.rename_to(name);
  }

  Result<std::optional<Snapshot>> find_snapshot(const std::vector<Oid>& window, const Oid& tree) {
    const Strings cached = TRY(family_.list());
    const auto nearest = std::ranges::find_if(window, [&](const Oid& commit) {
      return std::ranges::binary_search(cached, "snapshot-" + commit);
    });
    if (nearest == window.end()) return std::optional<Snapshot>();
    Snapshot snapshot{"snapshot-" + *nearest, *nearest};
    snapshot.tree = TRY(read_facts(family_, snapshot.name))["visible-tree"];
    if (*nearest == request_.anchor) return std::optional(snapshot);

    // With new attributes, every later base would have to write every file again.
    const std::vector<Difference> changes = TRY(compare(objects_, snapshot.tree, tree));
    const bool is_stale = changes.size() > max_files_over_a_snapshot ||
                          std::ranges::any_of(changes, [](const Difference& change) {
                            return os::name_of(change.path) == ".gitattributes";
                          });
    return is_stale ? std::nullopt : std::optional(snapshot);
  }

  Result<Snapshot> build_snapshot() {
    request_.on_slow_step("copying the repository, which later tasks will not have to");
    Snapshot snapshot{"snapshot-" + request_.anchor, request_.anchor};
    snapshot.tree = TRY(filter_.apply(TRY(read_commit(objects_, request_.anchor)).tree));
    TRY(publish(snapshot.name, [&](LayerWriter& layer) -> Result<Facts> {
      if (whole_) {
        TRY(layer.pack_range(request_.repository, request_.anchor, {}));
      } else {
        std::set<Oid> names;
        TRY(collect_objects(objects_, snapshot.tree, {}, names));
        TRY(layer.pack_objects(names));
      }
      TRY(layer.check_out(snapshot.tree));
      const Tree manifests = TRY(find_files(objects_, snapshot.tree, manifest_globs()));
      return Facts{{"visible-tree", snapshot.tree}, {"manifests", paths_value(manifests)}};
    }));
    return snapshot;
  }

  Result<std::string> manifests_over(const Snapshot& snapshot, const Oid& tree) {
    Tree found;
    for (const std::string& path : paths_in(TRY(read_facts(family_, snapshot.name))["manifests"]))
      found[path] = {};
    const Globs globs = manifest_globs();
    for (const Difference& change : TRY(compare(objects_, snapshot.tree, tree))) {
      found.erase(change.path);
      if (change.after && globs.covers(change.path)) found[change.path] = {};
    }
    return paths_value(found);
  }

  // These two return the head as the task sees it.
  Result<Oid> add_whole_history(LayerWriter& layer, const Snapshot& snapshot) const {
    TRY(layer.pack_range(request_.repository, request_.commit, snapshot.commit));
    const std::string shallow = request_.repository.git_dir + "/shallow";
    TRY(layer.set_boundary(TRY(os::read_file_if_present(shallow, 16 * mebibyte)).value_or("")));
    return request_.commit;
  }

  Result<Oid> add_recent_history(LayerWriter& layer, const Snapshot& snapshot,
                                 const std::vector<Oid>& window) {
    const History history = TRY(visible_history(objects_, request_.commit, window,
                                                request_.spec.hide.empty() ? nullptr : &filter_));
    TRY(layer.pack_commits(history.commits, snapshot.tree));
    TRY(layer.set_boundary(lines_of(history.boundary)));
    return history.commits.back();
  }

  const BaseRequest& request_;
  Objects& objects_;
  const os::Dir& family_;
  TreeFilter filter_;
  bool whole_;
};

}  // namespace

Result<Facts> read_facts(const os::Dir& cache, const std::string& layer) {
  const std::string text = TRY(cache.read_file(layer + "/facts", 16 * mebibyte));
  Facts facts;
  for (const std::string_view line : split(text, '\n')) facts.emplace(cut(line, ' '));
  return facts;
}

Strings paths_in(std::string_view value) {
  const std::string list = os::from_hex(value).value_or("");
  const auto paths = split(list, '\0');
  return {paths.begin(), paths.end()};
}

bool snapshot_has_history(const WorkspaceSpec& spec) {
  return spec.history == full_history && spec.hide.empty();
}

Result<> build_base(const BaseRequest& request, Objects& objects, const os::Dir& family,
                    const std::string& name) {
  for (const std::string& entry : TRY(family.list())) {
    if (entry.starts_with("unfinished-")) TRY(os::remove_tree(family, entry));  // Its builder died.
  }
  return Builder(request, objects, family).build(name);
}

}  // namespace mayfly::workspace
