#include "model/dependency_files.h"

#include <gtest/gtest.h>

namespace mayfly {
namespace {

TEST(DependencyFiles, OnlyWhatWouldBeInstalledCounts) {
  struct Versions {
    const char* name;
    const char* text;
    const char* same;
    const char* other;
  };
  for (const auto& [name, text, same, other] : std::initializer_list<Versions>{
           {"package.json", R"({"version":"1","dependencies":{"a":"1","b":"1"}})",
            R"({"scripts":{"x":"y"},"dependencies":{"b":"1","a":"1"},"overrides":{}})",
            R"({"dependencies":{"a":"1"},"devDependencies":{"b":"1"}})"},
           {"package.json", "{}", "", "{"},
           {"package-lock.json", R"({"packages":{"":{"version":"1"},"node_modules/a":{"v":1}}})",
            R"({"version":"2","packages":{"":{"version":"2"},"node_modules/a":{"v":1}}})",
            R"({"packages":{"":{"version":"1"},"node_modules/a":{"v":2}}})"},
           {"pyproject.toml", "[project]\nversion = '1'\ndependencies = ['a', 'b']",
            "[project]\nversion = '2'\ndependencies = ['b', 'a']\n[tool.ruff]\nfix = true",
            "[project]\ndependencies = ['a', 'b']\n[dependency-groups]\ndev = ['c']"},
           {"uv.lock", "\nversion = \"1\"\nsource = { editable = \".\" }",
            "\nversion = \"2\"\nsource = { editable = \".\" }",
            "\nversion = \"1\"\nsource = { registry = \"r\" }"},
           {"setup.cfg", "[options]\ninstall_requires =\n  a\nzip_safe = no",
            "[options]\ninstall_requires =\n  a\n[flake8]\nselect = E",
            "[options]\ninstall_requires =\n  a\n[options.extras_require]\nx = b"},
           {"setup.py", "setup(name='a', install_requires=['a[x]', 'b'])",
            "setup(name='b', install_requires=['a[x]', 'b'], python_requires='>3')",
            "setup(name='a', install_requires=['a[x]', 'c'])"},
           {"setup.py", "x = ['a']\nsetup(version='1', install_requires=x)",
            "x = ['a']\nsetup(version='2', install_requires=x)",
            "x = ['b']\nsetup(version='1', install_requires=x)"},
           {"base.txt", "a==1\nb\n", "# why\nb  # too\n\na==1", "a==2\nb\n"}}) {
    EXPECT_EQ(declared_dependencies(name, text), declared_dependencies(name, same)) << same;
    EXPECT_NE(declared_dependencies(name, text), declared_dependencies(name, other)) << other;
  }
}

TEST(DependencyFiles, MembersAndIncludesAreFound) {
  EXPECT_EQ(member_manifests("package.json",
                             R"({"dependencies":{"a":"file:./a","b":"1"},"workspaces":["p/*"]})"),
            (Strings{"/a/package.json", "/p/*/package.json"}));
  EXPECT_EQ(member_manifests("pnpm-workspace.yaml", "packages:\n  - 'p/**'\n  - \"!p/x\"\n"),
            (Strings{"/p/**/package.json", "!/p/x/package.json"}));
  EXPECT_EQ(included_requirements("-r a.txt # why\n--constraint=../b.txt\n# -r c.txt\nd"),
            (Strings{"a.txt", "../b.txt"}));
}

}  // namespace
}  // namespace mayfly
