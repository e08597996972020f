#include "workspace/fingerprint.h"

#include <sys/xattr.h>

#include <gmock/gmock.h>

#include "support/testing.h"
#include "workspace/base.h"
#include "workspace/base_cache.h"
#include "workspace/scan.h"

namespace mayfly::workspace {
namespace {

// A real repository, and a folder that stands for an upper layer over it.
class Fingerprints : public ::testing::TestWithParam<std::string> {
 protected:
  Fingerprints() {
    tree = trim(shell(checkout, "git init -q --object-format=" + GetParam() + R"(
        mkdir src build && echo 1 >src/a && echo 2 >src/b && echo 3 >build/kept && ln -s src link
        printf 'build/\n*.o\n' >.gitignore
        git add -Af && git commit -qm first && git rev-parse HEAD^{tree})"));
    repository = must(Repository::discover({{"PATH", "/usr/bin"}}, checkout.path()));
    objects.emplace(must(must(BaseCache::open(*scratch)).objects_for(repository, task)));
    limit({});
    untouched = after(":");
  }

  void limit(const Fingerprinter::Limits& limits) {
    Fingerprinter::Limits unhurried = limits;
    unhurried.time = std::chrono::minutes(1);
    watcher.emplace(*objects, repository.hash, tree, "*.swp\n", unhurried);
  }

  Fingerprint after(const std::string& script) {
    shell(upper, script);
    return must(watcher->compute(task, "upper", "out"));
  }

  os::TemporaryDir scratch = scratch_dir();
  os::Dir checkout = must(scratch->make_dir("checkout"));
  os::Dir task = must(scratch->make_dir("task"));
  os::Dir upper = must(task.make_dir("upper"));
  Oid tree;
  Repository repository;
  std::optional<Objects> objects;
  std::optional<Fingerprinter> watcher;
  Fingerprint untouched;
};

TEST_P(Fingerprints, FollowContentAndNotHistory) {
  const Fingerprint edited = after("mkdir src && echo 9 >src/a");
  EXPECT_NE(edited.work, untouched.work);
  EXPECT_EQ(edited.paths, Strings{"src/a"});
  EXPECT_EQ(after("echo 1 >src/a; ln -s src link; mkdir empty").work, untouched.work);
  EXPECT_EQ(after("rm src/a; echo 9 >src/a").work, edited.work);
  EXPECT_NE(after("chmod +x src/a").work, edited.work);
}

TEST_P(Fingerprints, LeaveOutGitAndIgnoredFilesButSeeABuild) {
  const Fingerprint built = after("mkdir -p .git build/x && touch .git/index a.o a.swp build/x/y");
  EXPECT_EQ(built.work, untouched.work);
  EXPECT_EQ(after("echo more >.git/index").ignored, built.ignored);
  EXPECT_NE(after("echo more >build/x/y").ignored, built.ignored);
  EXPECT_EQ(after("echo 4 >build/kept").paths, Strings{"build/kept"});
  EXPECT_EQ(after("echo 'build/' >.gitignore").paths, (Strings{".gitignore", "a.o", "build/kept"}));
}

TEST_P(Fingerprints, CountArtifactsWhateverTheirNames) {
  EXPECT_NE(after("mkdir ../out && echo found >../out/notes.o").work, untouched.work);
}

TEST_P(Fingerprints, SeeWhatAnOpaqueFolderRemoves) {
  EXPECT_EQ(after("mkdir src && echo 1 >src/a").work, untouched.work);
  ASSERT_EQ(::setxattr(upper.path("src").c_str(), opaque_attribute, "y", 1, 0), 0);
  EXPECT_EQ(after(":").paths, Strings{"src/b"});
  EXPECT_EQ(after("echo 2 >src/b").work, untouched.work);
}

TEST_P(Fingerprints, FollowNoLinkOpenNoFifoAndChangeNoMode) {
  const Fingerprint odd = after(
      "echo 1 >../outside; ln -s ../outside file; ln -s .. folder; mkfifo .gitignore pipe; "
      "echo 1 >closed; chmod 0 closed");
  EXPECT_EQ(odd.paths, (Strings{".gitignore", "closed", "file", "folder"}));
  EXPECT_EQ(after("echo 2 >../outside").work, odd.work);
  EXPECT_EQ(must(upper.status("closed"))->st_mode & 0777U, 0U);
}

TEST_P(Fingerprints, ReadOnlyWhatChanged) {
  after("head -c 100000 /dev/zero >large; sleep 0.1");
  EXPECT_EQ(watcher->bytes_read(), 100'000U);
  after("echo 1 >small");
  EXPECT_EQ(watcher->bytes_read(), 100'002U);
}

TEST_P(Fingerprints, KnowAHugeFileByItsStatus) {
  const Fingerprint huge = after("truncate -s 100G huge");
  EXPECT_EQ(after(":").work, huge.work);
  EXPECT_NE(after("echo >>huge").work, huge.work);
  EXPECT_EQ(watcher->bytes_read(), 0U);
}

TEST_P(Fingerprints, GiveUpOnTooMuchWorkButNotOnALargeBuild) {
  limit({.entries = 10, .ignored_entries = 10});
  EXPECT_EQ(after("mkdir -p build/x && cd build/x && touch $(seq 50)").work, untouched.work);
  EXPECT_EQ(after("touch $(seq 50)").work, std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(EachHash, Fingerprints, ::testing::Values("sha1", "sha256"));

}  // namespace
}  // namespace mayfly::workspace
