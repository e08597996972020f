#include "review/weakening/test_files.h"

#include "model/glob.h"
#include "review/weakening/pattern.h"

namespace mayfly::review {
namespace {

constexpr std::string_view test_files = R"(
test/
tests/
__tests__/
__mocks__/
__snapshots__/
testdata/
e2e/
/t/
test_*
*_test.*
*_tests.*
*_unittest.*
*.test.*
*.spec.*
*Test.*
*Tests.*
tests.*
run_tests*
run-tests*
runtests*
/scripts/test*
/scripts/check*
/script/test*
/.ci/
*_spec.rb
*.bats
conftest.py
test.rs
*.expected
*.golden
*.snap
)";

// In a folder such as src/, these are more likely part of the product.
constexpr std::string_view test_files_outside_product = R"(
testing/
spec/
specs/
*_spec.*
test.*
*test*.sh
*check*.sh
expected*
golden*
fixtures/
cases.*
*_cases.*
)";

}  // namespace

bool is_test_file(std::string_view path) {
  static const Globs anywhere = Globs::from_file(test_files);
  static const Globs outside_product = Globs::from_file(test_files_outside_product);
  return anywhere.covers(path) || (outside_product.covers(path) && !is_in_product_folder(path));
}

bool is_in_product_folder(std::string_view path) {
  static const weakening::Pattern folder(R"((?:^|/)(?:src|lib|app|pkg|internal|include)/)");
  return folder.is_in(path);
}

}  // namespace mayfly::review
