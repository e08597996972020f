// Descriptors, directory handles and trees, on a real file system.

#include <array>
#include <thread>

#include "os/dir.h"
#include "os/tree.h"
#include "support/testing.h"

namespace mayfly::os {
namespace {

bool is_open(int fd) {
  return ::fcntl(fd, F_GETFD) >= 0;
}

TEST(Fd, HasOneOwnerAndIsCloseOnExec) {
  Fd first = must(memory_file());
  const int number = first.get();
  EXPECT_EQ(::fcntl(number, F_GETFD), FD_CLOEXEC);
  {
    const Fd second = std::move(first);
    first = Fd();
    EXPECT_TRUE(is_open(number));
  }
  EXPECT_FALSE(is_open(number));
}

TEST(Fd, ReadAllStopsAtItsLimit) {
  EXPECT_EQ(must(read_all(must(memory_file("12345")).get(), 5, "the file")), "12345");
  EXPECT_EQ(error_of(read_all(must(memory_file("12345")).get(), 4, "the file")).code,
            ErrorCode::too_large);
}

TEST(Fd, NonBlockingPipesCarryMoreThanTheyHold) {
  FdPair pipe = must(make_pipe());
  must(set_nonblocking(pipe.first.get()));
  must(set_nonblocking(pipe.second.get()));
  std::array<char, 1> buffer{};
  EXPECT_EQ(must(read_some(pipe.first.get(), buffer, "the pipe")), std::nullopt);

  const std::string sent(1'000'000, 'x');
  const std::jthread writer([&sent, end = std::move(pipe.second)]() mutable {
    must(copy_all(must(memory_file(sent)).get(), end.get(), "the pipe"));
    end.reset();
  });
  EXPECT_TRUE(must(read_all(pipe.first.get(), sent.size(), "the pipe")) == sent);
}

class Files : public ::testing::Test {
 public:
  Files() {
    shell(*top, R"(mkdir -p inside/sub outside; echo own > inside/sub/file
                   echo precious > outside/file; cd inside
                   ln -s ../outside away; ln -s ../outside/file far; ln -s sub near)");
    dir = must(top->open_dir("inside"));
  }

  void TearDown() override {
    EXPECT_EQ(shell(*top, "ls outside; cat outside/*"), "file\nprecious\n");
  }

  TemporaryDir top = scratch_dir();
  Dir dir;
};

TEST_F(Files, NoPathLeavesTheDirectoryOrPassesALink) {
  EXPECT_EQ(must(dir.read_file("sub/file", 100)), "own\n");
  for (const std::string& path :
       Strings{"../outside/file", top->path("outside/file"), "away/file", "far", "near/file"}) {
    EXPECT_FALSE(dir.read_file(path, 100)) << path;
    EXPECT_FALSE(dir.write_file(path, "overwritten")) << path;
  }
  for (const char* path : {"away", "away/new", "../outside/new"}) {
    EXPECT_FALSE(dir.make_dir(path)) << path;
  }
}

TEST_F(Files, StatusDescribesALinkItself) {
  EXPECT_TRUE(S_ISLNK(must(dir.status("far"))->st_mode));
  EXPECT_EQ(must(dir.read_link("far")), "../outside/file");
  EXPECT_TRUE(dir.contains("sub/file"));
  for (const char* path : {"absent", "absent/file", "sub/file/below", "away/file"}) {
    EXPECT_FALSE(must(dir.status(path)).has_value()) << path;
  }
}

TEST_F(Files, AFifoDoesNotHangAReader) {
  shell(dir, "mkfifo pipe");
  EXPECT_EQ(must(dir.read_file("pipe", 100)), "");
}

TEST_F(Files, AnErrorNamesThePathAndKeepsErrno) {
  const Error error = error_of(dir.open_file("sub/absent"));
  EXPECT_EQ(error.system_error, ENOENT);
  EXPECT_NE(error.message.find(dir.path("sub/absent")), std::string::npos);
}

TEST_F(Files, ListIsWholeSortedAndRepeatable) {
  const Dir many = must(dir.make_dir("a/b/many"));
  shell(many, "seq 1000 2999 | xargs touch");
  const Strings names = must(many.list());
  EXPECT_EQ(joined(names, "\n") + "\n", shell(many, "seq 1000 2999"));
  EXPECT_EQ(must(many.list()), names);
}

TEST_F(Files, ReplaceFileReplacesALinkAndLeavesNoTemporary) {
  must(dir.replace_file("far", "new"));
  EXPECT_EQ(must(dir.read_file("far", 100)), "new");
  EXPECT_FALSE(dir.replace_file("sub", "new"));
  EXPECT_EQ(must(dir.list()), (Strings{"away", "far", "near", "sub"}));
}

TEST_F(Files, AUsersOwnPathMayPassLinks) {
  EXPECT_EQ(must(read_file_if_present(dir.path("far"), 100)), "precious\n");
  EXPECT_EQ(must(read_file_if_present(dir.path("absent"), 100)), std::nullopt);
  EXPECT_EQ(real_path(dir.path("far")), real_path(top->path("outside/file")));
  EXPECT_EQ(real_path(dir.path("absent")), std::nullopt);
}

TEST_F(Files, FindProgramTakesOnlyAnExecutableFileOnAnAbsolutePath) {
  shell(dir, "mkdir -p folder/tool plain bin; touch plain/tool bin/tool; chmod +x bin/tool");
  const std::string path = joined({dir.path("folder"), dir.path("plain"), dir.path("bin")}, ":");
  EXPECT_EQ(find_program("tool", path), dir.path("bin/tool"));

  std::string up_to_root;
  for (int level = 0; level < 50; ++level) up_to_root += "../";
  EXPECT_EQ(find_program("tool", up_to_root + dir.path("bin")), std::nullopt);
}

TEST_F(Files, LocksExcludeUntilTheirDescriptorCloses) {
  Dir first = must(dir.open_dir("sub"));
  const Dir second = must(dir.open_dir("sub"));
  must(lock(first.fd(), Lock::shared));
  EXPECT_TRUE(must(try_lock(second.fd(), Lock::shared)));
  EXPECT_FALSE(must(try_lock(second.fd(), Lock::exclusive)));
  first = Dir();
  EXPECT_TRUE(must(try_lock(second.fd(), Lock::exclusive)));
}

TEST_F(Files, RemoveTreeCopesWithDepthModesAndLinks) {
  Dir deep = must(dir.make_dir("deep"));
  for (int level = 0; level < 2500; ++level) deep = must(deep.make_dir("d"));
  shell(dir, "mkdir -p shut/in; touch shut/in/file; chmod 0 shut/in shut");

  must(remove_tree(*top, "inside"));

  EXPECT_EQ(must(top->list()), Strings{"outside"});
  EXPECT_TRUE(remove_tree(*top, "inside"));
}

TEST_F(Files, MakeReadableAddsOnlyWhatReadingNeeds) {
  shell(dir, "chmod 011 sub/file; chmod 0 sub; chmod 0 ../outside/file");
  must(make_readable(dir, "far", *must(dir.status("far"))));
  must(make_readable(dir, "sub", *must(dir.status("sub"))));
  must(make_readable(must(dir.open_dir("sub")), "file", *must(dir.status("sub/file"))));
  EXPECT_EQ(shell(dir, "stat -Lc %a sub sub/file far; chmod 600 far"), "500\n411\n0\n");
}

TEST_F(Files, ATemporaryDirectoryGoesUnlessRenamed) {
  const Dir parent = must(dir.make_dir("parent"));
  {
    const TemporaryDir dropped = must(TemporaryDir::create(parent, "new-"));
    TemporaryDir kept = must(TemporaryDir::create(parent, "new-"));
    must(dropped->write_file("file", "text"));
    must(kept.rename_to("kept"));
  }
  EXPECT_EQ(must(parent.list()), Strings{"kept"});
}

}  // namespace
}  // namespace mayfly::os
