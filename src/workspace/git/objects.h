// Git objects by name. One `git cat-file`, started on first use, reads them from wherever and in
// whatever form they are stored. New ones are written loose, a form that every git reads.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "os/dir.h"
#include "workspace/git/repository.h"

namespace mayfly::workspace {

enum class Mode : uint32_t {
  tree = 0040000,
  file = 0100644,
  executable = 0100755,
  link = 0120000,
  submodule = 0160000,
};

struct Entry {
  Mode mode = Mode::file;
  Oid oid;

  bool is_blob() const { return mode != Mode::tree && mode != Mode::submodule; }
  bool operator==(const Entry&) const = default;
};

using Tree = std::map<std::string, Entry, std::less<>>;

class Objects {
 public:
  // New objects go into `folder`/objects, which is made when first needed.
  Objects(Git git, os::HashKind hash, const os::Dir& folder, Strings others);

  // Also reads from these directories from now on.
  void add_sources(const Strings& directories);

  // Every directory that objects are read from.
  Strings sources() const;

  // Isolated, and with these objects.
  Result<Git> git();

  // A folder among the new objects, made if need be.
  Result<os::Dir> own_folder(const std::string& name);

  Result<std::string> read(const Oid& oid, size_t limit);
  Result<std::map<Oid, uint64_t>> sizes(const std::vector<Oid>& blobs);

  // An empty name stands for a tree that does not exist, which reads as empty.
  Result<std::shared_ptr<const Tree>> tree(const Oid& oid);

  Result<Oid> write(std::string_view type, std::string_view content);
  Result<Oid> write_tree(Tree tree);

  // Stores a file as a blob, unless it turns out to be `known`.
  Result<Oid> write_file(int fd, uint64_t size, const Oid& known);

 private:
  using Consumer = std::function<Result<>(std::string_view)>;

  Result<> make_own();
  Result<> start_reader();
  Result<> receive_more();
  Result<Oid> store(const std::function<Result<>(const Consumer&)>& produce, const Oid& known);

  Git git_;
  os::HashKind hash_;
  const os::Dir& folder_;
  os::Dir own_;
  Strings others_;

  os::Child reader_;
  os::Fd conversation_;
  std::string received_;

  std::map<Oid, std::shared_ptr<const Tree>> trees_;
  std::map<Oid, uint64_t> sizes_;
};

}  // namespace mayfly::workspace
