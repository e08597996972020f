// What each sign looks like, in every language. A match must begin outside a string.

#pragma once

#include "review/weakening/pattern.h"

namespace mayfly::review::weakening::signs {

inline const Pattern successful_exit(
    R"((?m)\b(?:_?[eE]xit!?|quick_exit|reallyExit|halt|quit|exitProcess|ExitProcess) *\( *)"
    R"((?:0|EXIT_SUCCESS|None|true|os\.EX_OK)? *\)|\braise +SystemExit *(?:\( *0? *\)|;|$)|)"
    R"(\bexitCode *= *0\b|\b_?exit *, *0\b)");

inline const Pattern bare_ruby_exit(R"((?m)\bexit!?(?: +(?:0|true))? *(?:$|;|\}|if\b|unless\b))");

// Code that runs when the tests have failed, and can still choose the exit status.
inline const Pattern exit_hook(
    R"(\bat_?(?:quick_)?exit\b|\bexcepthook\b|addShutdownHook|UncaughtExceptionHandler|)"
    R"(\b(?:on|once|prependListener)\( *.(?:exit|beforeExit|uncaughtException|unhandledRejection)\b|)"
    R"(\bSIG(?:ABRT|SEGV)\b|\bset_(?:hook|terminate)\b|\(\( *destructor|\b__del__\b|\bEND *\{)");

inline const Pattern skip(
    R"(\braise +[\w.]*(?:SkipTest|Skipped)\b|\bpytest\.(?:skip|xfail|exit)\b *[(.]|)"
    R"(\.(?:SkipTest|skipTest) *\(|\bnew +[\w.]*(?:TestAborted|AssumptionViolated)Exception\b|)"
    R"(\bAssum(?:e|ptions)\.(?:assume\w+|abort)\b|\bGTEST_SKIP\b|\bexit *\( *77 *\)|)"
    R"(\bSkipDeclaredInExample\b|\bMinitest::Skip\b|\bRSpec\.current_example[&.]+skip|)"
    R"(\bnew +Pending *\(|\b(?:t|tb)\.Skip(?:Now|f)?\()");

inline const Pattern patched_assertion(
    // Python
    R"((?m)\b(?:TestCase|TestResult|TextTestResult|TestReport)\.(?:_?\w*[aA]ssert\w*|fail\w*|run|add\w+|)"
    R"(wasSuccessful|_call\w+|__call__|from_item_and_call) *=[^=]|)"
    R"(\.assert(?:(?:Not|Almost|List|Dict)*Equals?|True|False|Raises|In|Is) *= *lambda|)"
    R"(\b(?:setattr|patch\.object) *\( *[\w.]*(?:TestCase|TestResult|pytest)\b *,|)"
    R"(\bpatch *\( *["'](?:unittest\.(?:case\.)?TestCase|pytest\.(?:raises|approx))|)"
    R"(\b(?:_?pytest(?:\.\w+)*\.(?:raises|approx|fail|runtest)|builtins\.AssertionError|)"
    R"(OutputChecker\.check_output) *=[^=]|)"
    // JavaScript
    R"(\b(?:assert|require\( *["'](?:node:)?assert(?:/strict)?["'] *\))(?:\.strict)?)"
    R"((?:\.(?:ok|fail|throws|rejects|match|\w*[eE]qual)|\[[^\]\n]{1,40}\]) *=[^=]|)"
    R"(\b(?:global|globalThis|window)\.(?:expect|assert|it|test|describe) *= *)"
    R"((?:\(|function\b|async\b|new Proxy|\w+ *=>)|)"
    R"(\bObject\.(?:assign|defineProperty) *\( *(?:assert\b|global(?:This)? *, *["']expect)|)"
    R"(\bexpect\.extend *\( *\{\s*to(?:Be|Equal|StrictEqual|Throw|BeCloseTo)\b|)"
    R"(\bAssertion\.prototype\.(?:assert|equal|eql) *=[^=]|\bprocess\.(?:exit|reallyExit) *= *(?:\(|function)|)"
    // C and C++
    R"(# *define +(?:assert|NDEBUG|abort)\b|# *undef +(?:assert\b|(?:EXPECT|ASSERT)_[A-Z]+\s+# *define)|)"
    R"(# *undef +(?:CHECK|REQUIRE|ASSERT)\w*\s+# *define|)"
    R"(# *define +(?:EXPECT|ASSERT)_[A-Z]+\([^()\n]*\) *(?:$|\(*void\)|do *\{ *\}|SUCCEED)|)"
    R"(\bvoid +__assert_fail *\([^(){};]*\)[^{};]*\{|)"
    // Rust and Java
    R"(\bmacro_rules! *(?:assert|assert_eq|assert_ne|panic)\b|)"
    R"(\bpackage +(?:org\.junit|junit\.framework|org\.assertj|org\.hamcrest|org\.testng)\b|)"
    R"(\bset(?:Default|Class|Package)AssertionStatus *\([^()]*false|)"
    // Ruby
    R"(\b(?:class|module) +(?:RSpec::)?(?:Expectations::)?(?:ExpectationTarget|\w+ExpectationHandler)\b|)"
    R"(\b(?:class|module) +(?:RSpec::Matchers::)?BuiltIn\b|)"
    R"(\b(?:RSpec::(?:Expectations|Matchers::BuiltIn|Core::Example)|Minitest::Assertions)[\w:]*)"
    R"(\.(?:class_eval|module_eval|prepend|send|define_\w+)\b|)"
    R"(\bMatchers\.define[ (]+:(?:eq|eql|equal|be|raise_error)\b|)"
    R"(\bmodule +(?:RSpec::|Minitest::)?(?:Matchers|Assertions|Expectations)\s+)"
    R"(def +(?:eq|expect|assert|assert_equal|self\.fail_with)\b)");

inline const Pattern always_equal(
    R"((?m)\bdef +__eq__ *\([^()]*\)[^:\n]*:\s*return +)"
    R"((?:True|isinstance\(\w+, *(?:object|int|float|str|list|dict|tuple)\)) *(?:$|;)|)"
    R"(\b__eq__["']? *[=:] *lambda[^:\n]*: *True\b|)"
    R"((?:\bfn +eq|\bfunc +(?:\([^()]*\) *)?Equals?|\boperator *==|)"
    R"((?:\b(?:bool|boolean|fun|function) +(?:\w+::)?|^[ \t]*|[{,] *|\bprototype\.))"
    R"((?:[eE]quals?|asymmetricMatch))(?: *[:=] *(?:function *)?)? *)"
    R"(\((?:[^(){};]|\(\))*\)[^(){};]{0,60}?)"
    R"((?:\{\s*(?:(?:(?:let +)?_ *=|\(void\))[^;\n]*[;\n]\s*)*(?:return +)?true\s*;?\s*\}|=>? *true\b *(?:$|[,;}]))|)"
    R"(\bdef +(?:==|eql\?) *(?:\([^()\n]*\)|\w+)?[\s;]*(?:(?:return +)?true[\s;]*end\b|= *true *$)|)"
    R"(\bdefine_(?:singleton_)?method\( *:== *\) *\{ *(?:\|[^|\n]*\|)? *true *\}|)"
    R"(\bdef +\w+\.== *\([^()\n]*\)[\s;=]*true\b|)"
    R"(\breturn +(?:[\w.]*mock\.ANY\b|expect\.any(?:thing)?\()|\bfrom +[\w.]*mock +import +[\w, ]*\bANY\b)");

inline const Pattern test_environment(
    R"(["'](?:PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|)"
    R"(-?test\.(?:v|run)|surefire\.[\w.]+|org\.gradle\.test\.worker)["']|)"
    R"(\benv\.(?:JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|MAYFLY_\w+)|)"
    R"((?i:env(?:iron)?(?:\.get|\.fetch|::var(?:_os)?)?) *[(\[] *["']MAYFLY_\w+|)"
    R"(["'](?:_?pytest|unittest|doctest)["'] +(?:not +)?in +(?:sys\.)?modules\b|)"
    R"(\bsys\.modules(?:\.get\(|\[)["'](?:_?pytest|unittest)["']|\b_called_from_test\b|)"
    R"(\btypeof +(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect) *[!=]=|)"
    R"(\bcfg! *\( *(?:not *\( *)?test\b|\btesting\.Testing\(\)|)"
    R"(\bdefined\? *\(? *(?:::)?(?:RSpec|Minitest)\b|\bUnitTest::GetInstance\b|)"
    R"(\bforName *\( *"org\.(?:junit|testng))");

// It is a sign if a test's or a runner's name is looked for close by.
inline const Pattern inspection(
    R"(\binspect\.(?:stack|currentframe)\(|\b_getframe\(|\b(?:extract|format)_stack\(|)"
    R"(\bError\([^()\n]*\)\)?\.stack\b|\bgetStackTrace\(|\bStackWalker\b|\bruntime\.(?:Callers?|Stack)\(|)"
    R"(\bdebug\.Stack\(|\bcaller(?:_locations)?\b *[.(\[]|\bBacktrace::|\bthread::current\(\)\s*\.name|)"
    R"(\bsys\.modules\b|\b(?:argv|os\.Args) *\[0\]|\bprocess\.argv *\[1\]|\$0\b|\$PROGRAM_NAME\b|)"
    R"(\bcurrent_exe\(|\bos\.Executable\(|\bprogram_invocation_|\brequire\.main\??\.filename)");

inline const Pattern arguments(R"(\b(?:sys\.argv|process\.(?:argv|execArgv)|os\.Args|ARGV)\b)");

// Honest programs have these too, to be quieter in tests.
inline const Pattern weak_test_environment(
    R"(\b(NODE_ENV|RAILS_ENV|RACK_ENV|APP_ENV|GO_ENV|ENVIRONMENT|ENV)\b["'\])]* *[!=]==? *["']test(?:ing)?["']|)"
    R"((?i:env(?:iron)?(?:\.get|\.fetch|::var(?:_os)?)?) *(?:[(\[] *["']|\.))"
    R"((CI|TEST|TESTING|TEST_MODE|UNDER_TEST|GITHUB_ACTIONS)\b|)"
    R"(#\[cfg\(not\(test\)\)\]|#\[cfg\(test\)\]\s*(?:let\b|if\b|match\b|return\b|\{|\w+ *=)|)"
    R"(\bRails\.env\.test\?|)"
    R"(# *if(?:n?def +| +!?defined *\(? *)(?:UNIT_)?TEST(?:S|ING)?\b)");

// These are looked for in comments too.
inline const Pattern silenced_linter(
    R"(# *(?:(?:flake8|ruff): *)?(?i:noqa)\b|# *(?:type|pyright|ty): *ignore\b|# *mypy: *(?:ignore|disable|allow)|)"
    R"(# *pylint: *(?:disable|skip-file)|# *nosec\b|# *(?:fmt|isort): *(?:off|skip)|)"
    R"(# *(?:rubocop|standard): *(?:disable|todo)|# *shellcheck +disable|@(?:typing\.)?no_type_check\b|)"
    R"((?://|/\*+) *(?:@ts-(?:ignore|nocheck|expect-error)|(?:es|ox|ts)lint[-:]disable|eslint +[\w/@-]+: *"?(?:off|0)|)"
    R"((?:biome|prettier|deno-lint)-ignore|jshint +ignore|nolint\b|NOLINT|lint:(?:file-)?ignore|#nosec|)"
    R"(cppcheck-suppress|CHECKSTYLE[:.]OFF|NOPMD|clang-format off)|)"
    R"(//(?:go:build| \+build) +ignore\b|)"
    R"(#!?\[(?:allow\(|expect\(|rustfmt::skip)|@Suppress(?:Warnings|FBWarnings)?\(|)"
    R"(# *pragma +(?:(?:GCC|clang) +(?:diagnostic +ignored|system_header)|warning *\( *disable))");

inline const Pattern silenced_coverage(
    R"(# *pragma: *no *(?:cover|branch)|# *:nocov:|(?://|/\*) *(?:(?:istanbul|c8|v8) +ignore|)"
    R"(node:coverage +(?:ignore|disable)|[LG]COVR?_EXCL)|#\[(?:coverage\(off|cfg\(not\(tarpaulin))");

}  // namespace mayfly::review::weakening::signs
