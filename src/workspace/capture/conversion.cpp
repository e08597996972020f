#include "workspace/capture/conversion.h"

#include <unistd.h>

#include "os/path.h"
#include "os/tree.h"

namespace mayfly::workspace {
namespace {

Result<> link_into(const os::Dir& upper, const os::Dir& files, const std::string& path) {
  const std::string folder(os::parent_of(path));
  const std::string name(os::name_of(path));
  const os::Dir from = TRY(upper.open_dir(folder));
  const os::Dir to = TRY(files.make_dir(folder));
  TRY(checked(::linkat(from.fd(), name.c_str(), to.fd(), name.c_str(), 0), "link", path));
  return {};
}

// Whether the user's settings convert line endings even where no attribute asks for it.
bool converts_everything(const Repository& repository) {
  return repository.is_set("core.autocrlf") ||
         to_lower(repository.setting("core.autocrlf")) == "input";
}

}  // namespace

Result<Converted> convert(const Repository& repository, Objects& objects, const os::Dir& upper,
                          const Scan& scan, const os::Dir& scratch) {
  const bool all = converts_everything(repository);
  const bool by_user = mentions_conversion(repository.attributes);
  std::vector<const ScannedFile*> chosen;
  for (const ScannedFile& file : scan.files) {
    if (file.mode != Mode::link && (all || by_user || file.may_convert)) chosen.push_back(&file);
  }
  if (chosen.empty()) return Converted();

  const os::TemporaryDir folder = TRY(os::TemporaryDir::create(scratch, "convert-"));
  const os::Dir files = TRY(folder->make_dir("files"));
  // Git reads from the index the attribute files that the task did not touch, and each file's
  // earlier form, since one that had CRLF keeps it.
  std::string index;
  std::string paths;
  for (const auto& [path, entry] : scan.attribute_files) index += index_line(path, entry);
  for (const ScannedFile* file : chosen) {
    if (file->before) index += index_line(file->path, *file->before);
    paths += file->path + '\0';
    TRY(link_into(upper, files, file->path));
  }
  TRY(folder->write_file("attributes", repository.attributes));
  const Git git = TRY(objects.git())
                      .with_setting("core.attributesFile=" + folder->path("attributes"))
                      .with_setting("core.bare=false")
                      .with_setting("core.safecrlf=false")
                      .with_setting(all ? "core.autocrlf=input" : "core.autocrlf=false")
                      .with_variable("GIT_INDEX_FILE", folder->path("index"))
                      .with_variable("GIT_WORK_TREE", files.path())
                      .in(files.path());
  if (!index.empty()) TRY(git.run({"update-index", "-z", "--index-info"}, index));
  if (const auto added = git.run({"update-index", "--add", "-z", "--stdin"}, paths); !added) {
    return Converted{
        .unconverted = {{".gitattributes", "cannot be followed; " + added.error().message}}};
  }

  Converted converted;
  const std::string staged = TRY(git.run({"ls-files", "--stage", "-z"}));
  for (const std::string_view line : split(staged, '\0')) {
    const auto [details, path] = cut(line, '\t');
    converted.blobs.emplace(path, split(details, ' ').at(1));
  }
  return converted;
}

}  // namespace mayfly::workspace
