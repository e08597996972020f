#include "workspace/conversion.h"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/path.h"
#include "os/tree.h"

namespace mayfly::workspace {
namespace {

std::string index_line(const std::string& path, const Entry& entry) {
  return fmt::format("{:o} {}\t{}", static_cast<uint32_t>(entry.mode), entry.oid, path) + '\0';
}

Result<> link_into(const os::Dir& upper, const os::Dir& files, const std::string& path) {
  const std::string folder(os::parent_of(path));
  const std::string name(os::name_of(path));
  const os::Dir from = TRY(upper.open_dir(folder));
  const os::Dir to = TRY(files.make_dir(folder));
  TRY(checked(::linkat(from.fd(), name.c_str(), to.fd(), name.c_str(), 0), "link", path));
  return {};
}

Result<std::vector<Finding>> find_filtered(const Repository& repository, const Git& git,
                                           const std::string& paths) {
  std::vector<Finding> findings;
  const auto first = repository.config.lower_bound("filter.");
  if (first == repository.config.end() || !first->first.starts_with("filter.")) return findings;

  const std::string answer = TRY(git.run({"check-attr", "-z", "--stdin", "filter"}, paths));
  for (std::string_view rest = answer; !rest.empty();) {
    const auto [path, attribute] = cut(rest, '\0');
    const auto [driver, next] = cut(cut(attribute, '\0').second, '\0');
    rest = next;
    if (repository.config.contains(fmt::format("filter.{}.clean", driver)) ||
        repository.config.contains(fmt::format("filter.{}.process", driver))) {
      findings.push_back(
          {std::string(path),
           fmt::format("needs the git filter \"{}\", which Mayfly does not run", driver)});
    }
  }
  return findings;
}

// Whether the user's settings convert line endings even where no attribute asks for it.
bool converts_everything(const Repository& repository) {
  const std::string setting = to_lower(repository.setting("core.autocrlf"));
  return setting == "input" || setting == "true" || setting == "yes" || setting == "on" ||
         setting == "1";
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
  converted.unconverted = TRY(find_filtered(repository, git, paths));
  std::erase_if(converted.unconverted, [&](const Finding& finding) {
    const auto file = std::ranges::find(scan.files, finding.path, &ScannedFile::path);
    return file->before && file->before->oid == converted.blobs[finding.path];
  });
  return converted;
}

}  // namespace mayfly::workspace
