// Which tools may be declared, and what becomes of their arguments.

#include "model/spec/tool.h"

#include <rapidcheck.h>

#include "model/spec/layers.h"
#include "support/testing.h"

namespace mayfly {
namespace {

Result<Tool> declare_tool(const std::string& keys) {
  Spec spec;
  TRY(apply_spec_file(spec, "[[tool]]\n" + keys, {.name = "task.toml", .directory = "/specs"}));
  return spec.tools.at(0);
}

Result<Tool> declare_command(const std::string& run) {
  return declare_tool("name = 't'\nclass = 'reversible'\nparams = { v = '(?s).*' }\nrun = " + run);
}

TEST(Tools, AValueMayStandOnlyWhereItIsData) {
  for (const char* run : {"['p', '{v}']", "['p', '--to={v}']", "['p', '-m', '{v}']",
                          "['sh', '-c', 'echo \"$1\"', 'sh', '{v}']", "['grep', '-c', '{v}']"}) {
    EXPECT_TRUE(declare_command(run)) << run;
  }
  for (const char* run :
       {"'p {v}'", "['{v}']", "['p', '-{v}']", "['p', '--{v}=1']", "['p', '-m{v}']", "['p', '{w}']",
        "['sh', '-c', 'echo {v}']", "['env', '/bin/bash', '-ec', '--', '{v}']"}) {
    EXPECT_EQ(error_of(declare_command(run)).code, ErrorCode::spec_invalid) << run;
  }
}

TEST(Tools, ADeclarationMustBeWhole) {
  const std::string rest = "\nrun = ['p']\n";
  EXPECT_TRUE(must(declare_tool("name = 't'\nclass = 'irreversible'" + rest)).approval);
  for (const char* keys :
       {"name = 't'", "class = 'proposal'", "name = 'a b'\nclass = 'proposal'",
        "name = 'task_note'\nclass = 'proposal'", "name = 't'\nclass = 'proposal'\nmcp = ['s']",
        "name = 't'\nclass = 'irreversible'\napproval = false",
        "name = 't'\nclass = 'proposal'\nparams = { v = '(' }",
        "name = 't'\nclass = 'proposal'\nrun = ['q']\n[[tool]]\nname = 't'\nclass = 'proposal'"}) {
    EXPECT_EQ(error_of(declare_tool(keys + rest)).code, ErrorCode::spec_invalid) << keys;
  }
}

TEST(Tools, APatternMatchesTheWholeValue) {
  EXPECT_TRUE(matches_whole("a|b+", "bb"));
  EXPECT_TRUE(matches_whole("^.{2}$", "\u00e9\u00e9"));
  for (const char* value : {"ab", "bc", "b\n", ""}) EXPECT_FALSE(matches_whole("^a|b+$", value));
}

TEST(Tools, NoValueAddsAWordOrAnOption) {
  const Tool tool = must(declare_command("['p', '{v}', '--to={v}']"));
  const Tool after_options = must(declare_command("['p', '--', '{v}']"));
  EXPECT_TRUE(rc::check([&] {
    const auto value =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("-{v} \n=")));
    const Result<Strings> words = command_line(tool, {{"v", value}});
    RC_ASSERT(words.has_value() != value.starts_with('-'));
    RC_ASSERT(!words || *words == Strings({"p", value, "--to=" + value}));
    RC_ASSERT(must(command_line(after_options, {{"v", value}})).back() == value);
  }));
}

TEST(Tools, ADigestTellsCallsApart) {
  const Tool tool = must(declare_command("['p', '{v}']"));
  const std::string digest = call_digest(tool, {{"v", "ab"}});
  EXPECT_EQ(digest, call_digest(tool, {{"v", "ab"}}));
  EXPECT_NE(digest, call_digest(tool, {{"va", "b"}}));
  EXPECT_NE(digest, call_digest(must(declare_command("['q', '{v}']")), {{"v", "ab"}}));
}

}  // namespace
}  // namespace mayfly
