#include "workspace/unfiltered_objects.h"

#include <unistd.h>

#include "os/path.h"
#include "os/tree.h"

namespace mayfly::workspace {
namespace {

constexpr const char* originals_folder = "originals";
constexpr const char* originals_tip = "originals/commit";

// Past this, delivery does without the history; see delivery.h.
constexpr const char* original_commits_limit = "--max-count=100";

Strings existing_originals(const Base& base) {
  Strings directories;
  if (base.visible_commit == base.commit) return directories;
  for (const std::string& layer : {base.own_layer(), base.layers.back()}) {
    std::string path = os::join(os::parent_of(layer), originals_folder);
    if (::access(path.c_str(), F_OK) == 0) directories.push_back(std::move(path));
  }
  return directories;
}

// `known` is a commit whose originals are saved already, or empty.
Result<> pack_originals(const Repository& repository, const Base& base, Objects& objects,
                        const os::Dir& layer, const Oid& known) {
  os::TemporaryDir folder = TRY(os::TemporaryDir::create(layer, "originals-"));
  TRY(folder->make_dir("pack"));
  Strings sources = existing_originals(base);
  const Strings visible = base.object_directories();
  for (const Strings& more : {visible, objects.sources()})
    sources.insert(sources.end(), more.begin(), more.end());
  // Only the user's own git knows where a shallow clone ends. What a partial clone lacks stays out.
  const Git git = repository.git.with_objects(folder->path(), sources);
  const std::string wanted =
      TRY(git.run({"rev-list", "--objects", "--no-object-names", "--missing=allow-any",
                   original_commits_limit, "--stdin"},
                  base.commit + (known.empty() ? "" : "\n^" + known) + "\n"));
  const Git layers = TRY(objects.git()).with_objects(folder->path(), visible);
  const std::string answers = TRY(layers.run({"cat-file", "--batch-check=", "--buffer"}, wanted));
  // With that format, git prints an empty line for an object that it has, or else "NAME missing".
  std::string missing;
  for (const std::string_view line : split(answers, '\n'))
    missing.append(cut(line, ' ').first) += '\n';
  TRY(git.run({"pack-objects", "--quiet", "--window=0", "--compression=1", "--delta-base-offset",
               "--non-empty", "--no-use-bitmap-index", folder->path("pack/pack")},
              missing));
  TRY(folder->write_file("commit", base.commit));
  TRY(os::sync_tree(*folder));
  // Another task may have been quicker.
  if (Result<> named = folder.rename_to(originals_folder); !layer.contains(originals_folder))
    return named;
  TRY(checked(::fsync(layer.fd()), "sync", layer.path()));
  return {};
}

}  // namespace

Result<> save_unfiltered_objects(const Repository& repository, const Base& base, Objects& objects) {
  if (base.visible_commit == base.commit) return {};
  const os::Dir snapshot = TRY(os::Dir::open(std::string(os::parent_of(base.layers.back()))));
  if (!snapshot.contains(originals_folder))
    TRY(pack_originals(repository, base, objects, snapshot, {}));
  const Oid known = TRY(snapshot.read_file(originals_tip, base.commit.size()));
  const os::Dir own = TRY(os::Dir::open(std::string(os::parent_of(base.own_layer()))));
  if (known == base.commit || own.contains(originals_folder)) return {};
  return pack_originals(repository, base, objects, own, known);
}

void read_from_base(const Base& base, Objects& objects) {
  objects.add_sources(existing_originals(base));
  objects.add_sources(base.object_directories());
}

}  // namespace mayfly::workspace
