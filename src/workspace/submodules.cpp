#include "workspace/submodules.h"

#include <unistd.h>

#include <fmt/core.h>

#include "os/path.h"
#include "os/tree.h"
#include "workspace/commits.h"
#include "workspace/facts.h"
#include "workspace/layers.h"
#include "workspace/smudging.h"

namespace mayfly::workspace {
namespace {

constexpr int max_submodule_depth = 16;

struct Declared {
  std::string name;
  Oid commit;
};
using Declarations = std::map<std::string, Declared>;  // By path.

// From .gitmodules, so that no tree has to be walked. Nothing but names and paths is taken from it.
Result<Declarations> declared_in(Objects& objects, const Oid& whole_tree, const Oid& stored) {
  Declarations found;
  const std::optional<Entry> file = TRY(look_up(objects, whole_tree, ".gitmodules"));
  if (!file || !file->is_blob()) return found;
  const Git git = TRY(objects.git());
  // Git knows of no submodule either if it cannot read the file.
  const std::string settings =
      git.run({"config", "--null", "--list", "--no-includes", "--blob", file->oid}).value_or("");
  constexpr std::string_view section = "submodule.";
  for (const std::string_view setting : split(settings, '\0')) {
    const auto [key, value] = cut(setting, '\n');
    if (!key.starts_with(section) || !key.ends_with(".path")) continue;
    const std::string path = os::absolute(value, "/").substr(1);
    const std::optional<Entry> entry = TRY(look_up(objects, stored, path));
    if (!entry || entry->mode != Mode::submodule) continue;
    found[path] = {std::string(key.substr(section.size(), key.rfind('.') - section.size())),
                   entry->oid};
  }
  return found;
}

// Where git keeps a submodule: behind its checkout, or in a parent that has it checked out no more.
Strings possible_git_dirs(const Repository& parent, const std::string& path,
                          const std::string& name) {
  Strings places{os::join(parent.root, path + "/.git")};
  for (const std::string& git_dir : {parent.worktree_git_dir, parent.git_dir}) {
    const std::string modules = git_dir + "/modules";
    const std::string place = os::absolute(name, modules);
    if (os::is_within(place, modules) && place != places.back()) places.push_back(place);
  }
  return places;
}

Strings tree_items(const Tree& tree) {
  Strings items;
  for (const auto& [path, entry] : tree) items.push_back(entry.oid + " " + path);
  return items;
}

Tree tree_in(std::string_view value, Mode mode) {
  Tree tree;
  for (const std::string& item : list_in(value)) {
    const auto [oid, path] = cut(item, ' ');
    tree.emplace(path, Entry{mode, Oid(oid)});
  }
  return tree;
}

class SubmoduleWriter {
 public:
  SubmoduleWriter(const BaseRequest& request, Objects& kept, const os::Dir& folder,
                  const os::Dir& scratch)
      : request_(request), kept_(kept), folder_(folder), scratch_(scratch) {}

  // `prefix` leads from the outermost repository to `parent`.
  Result<Submodules> write_all(const Repository& parent, const std::string& prefix,
                               const Declarations& declared, int depth) {
    if (depth > max_submodule_depth) {
      return fail(
          "too_large",
          fmt::format("submodules are nested over {} deep at {}", max_submodule_depth, prefix),
          "Leave that one out with workspace.hide.");
    }
    Submodules written;
    Strings absent;
    for (const auto& [path, one] : declared) {
      const std::optional<Repository> copy = TRY(find_copy(parent, path, one, written.gaps));
      if (copy) {
        TRY(write(*copy, prefix, path, one.commit, depth, written));
      } else {
        absent.push_back(os::join(prefix, path));
      }
    }
    if (!absent.empty()) {
      written.gaps.notes.push_back(fmt::format(
          "The task saw an empty folder for {} that you have not checked out at the recorded "
          "commit: {}. Run: git submodule update --init --recursive",
          counted(absent.size(), "submodule"), shortened(joined(absent, ", "), 300)));
    }
    return written;
  }

 private:
  // One that has all the objects of the commit.
  Result<std::optional<Repository>> find_copy(const Repository& parent, const std::string& path,
                                              const Declared& wanted, Gaps& gaps) {
    Gaps if_absent;
    for (const std::string& place : possible_git_dirs(parent, path, wanted.name)) {
      std::string watched = Gaps::watch(place);
      Result<Repository> copy = parent.submodule(place, path);
      if (!copy) {
        if_absent.awaited.push_back(std::move(watched));
        continue;
      }
      // A fetch of a few objects may add no folder, but it writes FETCH_HEAD.
      for (const char* part : {"/objects", "/objects/pack", "/FETCH_HEAD"})
        if_absent.awaited.push_back(Gaps::watch(copy->git_dir + part));
      const Git git = TRY(kept_.git()).with_objects(copy->objects(), {});
      if (git.run({"rev-list", "--objects", "--no-walk", "--quiet", wanted.commit, "--"}))
        return std::optional(std::move(*copy));
    }
    gaps.add(if_absent);
    return std::optional<Repository>();
  }

  Result<> write(const Repository& copy, const std::string& prefix, const std::string& path,
                 const Oid& recorded, int depth, Submodules& written) {
    const std::string whole_path = os::join(prefix, path);
    const os::TemporaryDir own = TRY(os::TemporaryDir::create(scratch_, "submodule-"));
    Objects objects(TRY(kept_.git()), copy.hash, *own, {copy.objects()});
    Commit commit = TRY(read_commit(objects, recorded));
    const Oid stored = TRY(TreeFilter(objects, request_.spec.hide).apply(commit.tree, whole_path));
    Smudged smudged =
        TRY(smudge({copy, commit.tree, stored, request_.spec.filters}, objects, *own));
    note_missing_lfs(smudged, whole_path, recorded);

    const Declarations declared = TRY(declared_in(objects, commit.tree, stored));
    const Submodules nested = TRY(write_all(copy, whole_path, declared, depth + 1));
    const Oid tree = TRY(with_entries(objects, smudged.tree, nested.commits));
    Oid head = recorded;
    if (tree != commit.tree) {
      if (stored != commit.tree) commit.withhold_message();
      commit.tree = tree;
      commit.parents.clear();
      commit.drop_signatures();
      head = TRY(write_commit(objects, commit));
    }

    const os::Dir root = TRY(folder_.make_dir("files/" + whole_path));
    LayerWriter layer = TRY(LayerWriter::create(root, objects, copy.hash));
    TRY(layer.pack_commits({head}, {}));
    TRY(layer.check_out(tree));
    TRY(layer.detach_head(head));
    if (!commit.parents.empty()) TRY(layer.set_boundary(head + "\n"));
    TRY(layer.finish());
    TRY(share_packs(root));

    written.commits[path] = {Mode::submodule, head};
    Oid files = TRY(with_entries(kept_, tree, nested.files));
    written.files[path] = {Mode::tree, std::move(files)};
    written.paths.push_back(whole_path);
    written.paths.insert(written.paths.end(), nested.paths.begin(), nested.paths.end());
    written.gaps.add(smudged.gaps);
    written.gaps.add(nested.gaps);
    return {};
  }

  // Two submodules at one commit have the same pack.
  Result<> share_packs(const os::Dir& root) {
    const os::Dir from = TRY(root.open_dir(".git/objects/pack"));
    const os::Dir to = TRY(kept_.own_folder("pack"));
    for (const std::string& name : TRY(from.list())) {
      if (::linkat(from.fd(), name.c_str(), to.fd(), name.c_str(), 0) < 0 && errno != EEXIST)
        return fail_errno("link", from.path(name));
    }
    return {};
  }

  const BaseRequest& request_;
  Objects& kept_;  // Writes to the layer's objects/.
  const os::Dir& folder_;
  const os::Dir& scratch_;
};

}  // namespace

Result<Submodules> obtain_submodules(const BaseRequest& request, const Oid& whole_tree,
                                     const Oid& stored, Objects& objects, const os::Dir& family,
                                     const os::Dir& scratch) {
  const Repository& repository = request.repository;
  const Declarations declared = TRY(declared_in(objects, whole_tree, stored));
  if (declared.empty()) return Submodules();
  Strings traits;
  for (const auto& [path, one] : declared) traits.push_back(one.commit + path);
  const std::string first = fmt::format("submodules-{:.32}", os::sha256(list_value(traits)));
  const Edition edition = TRY(current_edition(family, first, repository.root));

  const auto fill = [&](const os::Dir& folder) -> Result<Facts> {
    TRY(folder.make_dir("files"));
    Objects kept(TRY(objects.git()), repository.hash, folder, {});
    TRY(kept.own_folder("pack"));
    const Submodules written =
        TRY(SubmoduleWriter(request, kept, folder, scratch).write_all(repository, "", declared, 0));
    Facts made{{"paths", list_value(written.paths)},
               {"commits", list_value(tree_items(written.commits))},
               {"files", list_value(tree_items(written.files))}};
    put_gaps(made, written.gaps, repository.root);
    return made;
  };
  if (!edition.facts) {
    request.on_slow_step("copying the submodules, which later tasks will not have to");
    TRY(publish(family, edition.name, fill));
  }
  Facts facts = TRY(read_facts(family, edition.name));
  return Submodules{edition.name, list_in(facts["paths"]),
                    tree_in(facts["commits"], Mode::submodule), tree_in(facts["files"], Mode::tree),
                    gaps_in(facts)};
}

}  // namespace mayfly::workspace
