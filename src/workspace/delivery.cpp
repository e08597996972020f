#include "workspace/delivery.h"

#include <endian.h>
#include <unistd.h>

#include <fmt/core.h>

#include "os/tree.h"
#include "workspace/lfs.h"

namespace mayfly::workspace {
namespace {

// As in a fetch: a few objects are stored loose, so that packs do not pile up.
constexpr uint32_t most_objects_unpacked = 100;

Git durable(const Git& git) {
  return git.with_setting("core.fsync=loose-object,pack,pack-metadata,reference");
}

Result<> transfer(const Repository& repository, const Git& source, const std::string& mode,
                  const std::string& wanted, const os::Dir& scratch) {
  const os::TemporaryDir folder = TRY(os::TemporaryDir::create(scratch, "delivery-"));
  const os::Fd pack = TRY(folder->open_file("work.pack", O_RDWR | O_CREAT, 0600));
  const os::Fd list = TRY(os::memory_file(wanted));
  TRY(source.run_on(
      {"pack-objects", "--stdout", "--quiet", "--window=0", "--no-use-bitmap-index", mode},
      list.get(), pack.get()));
  // First where it lies: git keeps what it has unpacked even if it then objects.
  const Result<std::string> sound = repository.git.with_setting("core.fsync=none")
                                        .run({"index-pack", "--strict", folder->path("work.pack")});
  if (!sound) {
    return Failure(Error{Error::Kind::fault, "delivery.refused",
                         "the work is not fit for a repository; " + sound.error().message,
                         "If you want it all the same, take it as a patch with `mayfly diff`."});
  }
  uint32_t count = 0;
  TRY(checked(::pread(pack.get(), &count, sizeof count, 8), "read a pack's header"));
  TRY(checked(::lseek(pack.get(), 0, SEEK_SET), "rewind a pack"));
  const Strings receive = be32toh(count) <= most_objects_unpacked
                              ? Strings{"unpack-objects", "-q"}
                              : Strings{"index-pack", "--stdin"};
  TRY(durable(repository.git).run_on(receive, pack.get(), -1));
  return {};
}

}  // namespace

Result<> deliver(const Repository& repository, Objects& objects, const Base& base,
                 const Oid& commit, const std::string& branch, const os::Dir& scratch,
                 const os::Dir& lock) {
  const Git source = repository.git.with_objects(repository.objects(), objects.sources())
                         .with_setting("pack.useSparse=true");
  if (!transfer(repository, source, "--revs", fmt::format("{}\n^{}\n", commit, base.anchor),
                scratch)) {
    // The user may have rewritten and pruned the commit that the task began at. The base has it.
    const std::string missing =
        TRY(source.run({"rev-list", "--objects", commit, "--not", "--all"}));
    TRY(transfer(repository, source, "--delta-base-offset", missing, scratch));
  }
  TRY(deliver_lfs_objects(repository, objects, commit));
  const Result<std::string> created =
      durable(repository.git)
          .run_to_the_end({"update-ref", "-m", "mayfly", "refs/heads/" + branch, commit, ""},
                          lock.fd());
  if (created || TRY(repository.branch_tip(branch)) == commit) return {};
  TRY(repository.require_free(branch));
  return Failure(created.error());
}

Result<> write_patch(Objects& objects, const Oid& from, const Oid& to, PatchStyle style,
                     int output) {
  // The isolated git has no working tree, so the task's attributes cannot pass text off as binary.
  Strings arguments{"diff-tree",
                    "-r",
                    "--no-ext-diff",
                    "--no-textconv",
                    style.summary ? "--stat" : "--patch",
                    style.binary ? "--binary" : "-M"};
  arguments.insert(arguments.end(), {from, to});
  TRY(TRY(objects.git()).run_on(arguments, -1, output));
  return {};
}

}  // namespace mayfly::workspace
