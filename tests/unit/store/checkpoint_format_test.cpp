// The stored form of a checkpoint. Existing stores hold these bytes, so they may not change.

#include "os/digest.h"
#include "os/wire.h"
#include "store/file_history.h"
#include "support/testing.h"

namespace mayfly::store {
namespace {

TEST(CheckpointFormat, TheIndexHasFixedBytes) {
  const SavedFile file{.mode = 0100644,
                       .modified = 2,
                       .size = 3,
                       .target = "t",
                       .attributes = {{"k", "v"}},
                       .extents = {{.offset = 4, .size = 5, .checkpoint = 6, .stored_at = 7}},
                       .inode = 8,
                       .changed = 9};
  const std::string bytes =
      os::encode(FileIndex{.parent = 1, .changed = {{"a", file}}, .removed = {"b"}});
  EXPECT_EQ(os::to_hex(bytes),
            "0100000000000000"                          // parent
            "010000000100000061"                        // changed: one path
            "a4810000"                                  // mode
            "02000000000000000300000000000000"          // modified, size
            "0100000074"                                // target
            "01000000010000006b0100000076"              // attributes
            "0100000004000000000000000500000000000000"  // one extent: offset, size
            "06000000000000000700000000000000"          // checkpoint, stored_at
            "08000000000000000900000000000000"          // inode, changed
            "010000000100000062");                      // removed
  EXPECT_TRUE(os::decode<FileIndex>(bytes).value().changed.at("a") == file);
}

TEST(CheckpointFormat, OnlyAKnownLastLineIsRead) {
  const os::TemporaryDir task = scratch_dir();
  const os::Dir folder = must(task->make_dir("checkpoints"));
  const std::string empty_index_and_offset(16 + 8, '\0');
  must(folder.write_file("1", empty_index_and_offset + "mayfly1\n"));
  must(folder.write_file("2", empty_index_and_offset + "mayfly2\n"));
  EXPECT_EQ(must(FileHistory::open(*task, 2)).latest(), 1);
  EXPECT_EQ(error_of(FileHistory::open(*task, 3)).code, ErrorCode::store_damaged);
}

}  // namespace
}  // namespace mayfly::store
