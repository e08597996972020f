// Any text can be read as any file of dependencies, and a comment never changes requirements.

#include "fuzzing.h"
#include "model/dependency_files.h"
#include "model/glob.h"

using namespace mayfly;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto [name, text] = cut(text_of(data, size), '\n');
  declared_dependencies(name, text);
  Globs(member_manifests(name, text)).covers("packages/a/package.json");
  const std::string commented = "# note\n" + std::string(text);
  require(included_requirements(text) == included_requirements(commented));
  require(declared_dependencies("requirements.txt", text) ==
          declared_dependencies("requirements.txt", commented));
  return 0;
}
