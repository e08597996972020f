#include "task/image.h"

#include <linux/openat2.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/digest.h"
#include "os/path.h"
#include "os/tree.h"
#include "os/wire.h"
#include "store/layout.h"
#include "task/image_fetch.h"
#include "task/image_unpack.h"
#include "task/setup.h"

namespace mayfly::task {
namespace {

using workspace::ResultCache;

constexpr const char* image_root = "root";
constexpr const char* image_variables_file = "variables";
constexpr std::string_view usual_image_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

std::string entry_for(const std::string& digest) {
  return std::string(cut(digest, ':').second);
}

// Changes whenever the archive's content may have.
Result<std::string> archive_stamp(const ImageSource& source) {
  struct stat found{};
  if (::stat(source.where.c_str(), &found) < 0 || !S_ISREG(found.st_mode)) {
    return refuse("image.invalid", fmt::format("there is no archive {}", source.where),
                  "Check the path. `docker save -o PATH IMAGE` writes one.");
  }
  os::WireWriter stamp;
  stamp(source.where, source.tag, found.st_ino, found.st_size, found.st_mtim.tv_sec,
        found.st_mtim.tv_nsec, found.st_ctim.tv_sec, found.st_ctim.tv_nsec);
  return os::sha256(stamp.take());
}

// What can be learned of a source without running anything.
struct Sighting {
  std::string digest;                     // May be empty.
  std::optional<ImageManifest> manifest;  // Of a layout.
  std::string stamp;                      // Of an archive.
};

Result<Sighting> sight(const ResultCache& cache, const ImageSource& source) {
  Sighting seen{source.digest};
  if (source.kind == ImageSource::Kind::layout) {
    seen.manifest = TRY(find_manifest(source.where, source.tag));
    seen.digest = seen.manifest->digest;
  } else if (source.kind == ImageSource::Kind::archive) {
    seen.stamp = TRY(archive_stamp(source));
    if (const auto name = cache.recall(seen.stamp)) seen.digest = "sha256:" + *name;
  }
  return seen;
}

Result<> make_image(Task& task, ImageSource source, const Sighting& seen, const os::Dir& entry) {
  std::string layout = source.where;
  std::string fetched;
  if (!seen.manifest) {
    task.progress("fetching the image");
    // By now the tag may stand for another image, and the archive may be another.
    if (source.kind == ImageSource::Kind::registry) source.digest = seen.digest;
    fetched = TRY(fetch_image(task, source));
    if (!seen.stamp.empty() && TRY(archive_stamp(source)) != seen.stamp) {
      return fail("image.fetch", source.where + " changed while it was read", "Try again.");
    }
    layout = task.folder.path(fetched);
  }
  const ImageManifest manifest = seen.manifest ? *seen.manifest : TRY(find_manifest(layout, ""));
  const os::Environment variables = TRY(image_variables(layout, manifest));

  task.progress("unpacking the image");
  const std::string made = TRY(task.new_scratch_folder());
  const os::Dir folder = TRY(task.folder.open_dir(made));
  TRY(unpack_image(task, layout, manifest, folder, image_root));
  TRY(folder.write_file(image_variables_file, os::encode(variables)));
  if (!fetched.empty()) {
    TRY(os::remove_tree(TRY(task.folder.open_dir(std::string(os::parent_of(fetched)))),
                        std::string(os::name_of(fetched))));
  }
  return ResultCache::publish(entry, task.folder, made);
}

// Returns the entry, locked, with its result, and pinned.
Result<os::Dir> obtain_image(Task& task, const ResultCache& cache, const ImageSource& source) {
  const std::string pinned = cache.pinned(task.folder);
  Sighting seen = pinned.empty() ? TRY(sight(cache, source)) : Sighting{"sha256:" + pinned};
  if (seen.digest.empty()) {
    task.progress("looking the image up");
    seen.digest = TRY(ask_image_digest(task, source));
  }
  const std::string name = entry_for(seen.digest);
  std::optional<os::Dir> entry = TRY(wait_for_entry(task, cache, name, "image"));
  if (!entry) return image_called_off();
  const bool is_new = !ResultCache::has_result(*entry);
  if (is_new && !pinned.empty()) {
    return fail("store.damaged", fmt::format("the task's image {} has left the store", seen.digest),
                "Run any task in that image, and then resume this one.");
  }
  if (is_new) TRY(make_image(task, source, seen, *entry));
  if (!seen.stamp.empty()) cache.memorise(seen.stamp, name);
  TRY(cache.pin(task.folder, name));
  task.equipment.image_digest = task.record.versions[image_version] = seen.digest;
  TRY(task.save({{is_new ? "image.unpacked" : "image.reused", {{"digest", seen.digest}}}}));
  return std::move(*entry);
}

void adopt_image_variables(os::Environment variables, agents::Toolchains& toolchains) {
  const std::string path = os::value_of(variables, "PATH", usual_image_path);
  for (const std::string_view entry : split(path, ':')) {
    if (entry.starts_with('/')) toolchains.search_path.emplace_back(entry);
  }
  std::erase_if(variables, [](const auto& one) { return one.first.starts_with("MAYFLY_"); });
  variables.emplace("LANG", "C.UTF-8");
  toolchains.variables = std::move(variables);
}

// Links are followed as they would be inside.
bool image_has(const os::Dir& root, const std::string& path) {
  return static_cast<bool>(os::Fd(os::open_resolving(root.fd(), path.c_str(), O_PATH,
                                                     RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)));
}

Result<> require_agent_in(const os::Dir& root, const Task& task) {
  const Equipment& equipment = task.equipment;
  if (!equipment.agent || !equipment.is_agent_the_images || !task.spec.setup.run.empty()) return {};
  const agents::Preset& preset = equipment.agent->preset;
  const auto has_it = [&](const std::string& folder) {
    return image_has(root, os::absolute(preset.program, folder));
  };
  if (std::ranges::any_of(equipment.toolchains.search_path, has_it)) return {};
  return fail("agent.not_found",
              fmt::format("the program of {}, `{}`, is not on the image's PATH", preset.title,
                          preset.program),
              fmt::format("Install it in the image or in a set-up{}{}. Or --mount the folder that "
                          "your own copy is installed in.",
                          preset.install.empty() ? "" : ", with: ", preset.install));
}

}  // namespace

Result<std::string> admit_image(const Host& host, const std::string& repository,
                                const ImageSource& source) {
  const os::Dir home = TRY(os::Dir::open(host.store));
  const ResultCache cache = TRY(ResultCache::open(home, store::layout::image_pin));
  const Sighting seen = TRY(sight(cache, source));
  if (!seen.digest.empty() && cache.holds(entry_for(seen.digest))) return seen.digest;
  if (!seen.manifest) TRY(find_image_program(host, repository, "skopeo"));
  TRY(find_image_program(host, repository, "umoci"));
  return seen.digest;
}

Result<> provide_image(Task& task) {
  const std::optional<ImageSource>& source = task.spec.environment.image;
  if (!source) return {};
  const ResultCache cache = TRY(ResultCache::open(task.store.home(), store::layout::image_pin));
  os::Dir entry = TRY(obtain_image(task, cache, *source));
  const os::Dir result = TRY(ResultCache::result_of(entry));
  const auto variables =
      os::decode<os::Environment>(TRY(result.read_file(image_variables_file, mebibyte)));
  if (!variables) {
    return fail("store.damaged", result.path() + " is damaged", "Run `mayfly gc --cache`.");
  }
  adopt_image_variables(*variables, task.equipment.toolchains);
  os::Dir root = TRY(result.open_dir(image_root));
  TRY(require_agent_in(root, task));
  task.equipment.image = std::make_shared<const Image>(Image{std::move(root), std::move(entry)});
  return {};
}

}  // namespace mayfly::task
