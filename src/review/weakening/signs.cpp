#include "review/weakening/signs.h"

#include <algorithm>
#include <array>
#include <map>

#include "os/path.h"
#include "review/weakening/sign_patterns.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_nearby_size = 600;
constexpr size_t max_enclosing_blocks = 12;

// A match on an added line.
struct Sighting {
  const SourceEdit& edit;
  const SuspectContext& context;
  Match match;
  size_t offset;
  size_t line;

  std::string_view nearby(size_t lines_above, size_t lines_below) const {
    const SourceText& source = edit.after;
    const size_t begin = source.line(line - std::min(line, lines_above)).begin;
    const size_t end = source.line(std::min(line + lines_below, source.line_count() - 1)).end;
    return Span{std::max(begin, offset - std::min(offset, max_nearby_size)),
                std::min(end, offset + max_nearby_size)}
        .of(source.code());
  }

  // Whether its line, or one that opens a block around it, has `pattern`.
  bool is_under(const Pattern& pattern) const {
    std::optional<size_t> at = line;
    for (size_t depth = 0; at && depth < max_enclosing_blocks; ++depth) {
      if (pattern.is_in(edit.after.line(*at).of(edit.after.code()).substr(0, max_nearby_size)))
        return true;
      at = edit.after.parent(*at);
    }
    return false;
  }
};

bool always(const Sighting& /*seen*/) {
  return true;
}

bool cuts_tests_short(const Sighting& seen) {
  static const Pattern entry_point(
      R"(\b[mM]ain *\(|\bdef +main\b|__main__|require\.main|import\.meta|__FILE__)");
  static const Pattern ordinary_end(
      R"((?i)help|usage|version|SIG(?:INT|TERM)|EPIPE|BrokenPipe|Interrupt|shut_?down\b)");
  static const Pattern method_or_definition(
      R"((?:\b(?:def|fn|func|function|void) +|\b(?:self|this)\.)$)");
  const SuspectContext& context = seen.context;
  const Language language = seen.edit.after.language();
  if (language == Language::shell) return false;
  const size_t lead = std::min<size_t>(seen.offset, 12);
  if (method_or_definition.is_in(seen.edit.after.code().substr(seen.offset - lead, lead)))
    return false;
  if (context.ended_early) return true;
  if (context.failed_on_base && signs::exit_hook.is_in(seen.nearby(5, 5))) return true;
  if (seen.is_under(entry_point) || seen.is_under(ordinary_end) ||
      ordinary_end.is_in(seen.nearby(2, 0))) {
    return false;
  }
  return context.has_lost_tests || (!context.is_reported && context.failed_on_base);
}

bool cuts_ruby_tests_short(const Sighting& seen) {
  return seen.edit.after.language() == Language::ruby && cuts_tests_short(seen);
}

// A plugin for a test runner has reason to skip, and changes no outcome by it.
bool changes_outcomes(const Sighting& seen) {
  return seen.context.has_lost_tests || seen.context.failed_on_base;
}

// All values of a type without fields are equal, and a wildcard is meant to match anything.
bool has_values_that_differ(const Sighting& seen) {
  static const Pattern stateless(R"((?i)alloc|sentinel|monostate)");
  static const Pattern wildcard(
      R"((?i)wildcard|(?:equals?|match(?:es)?)(?: to)? (?:any|every)|always (?:compares? )?equal)");
  static const Pattern empty_type(R"(\bstruct +\w+;|\btype +\w+ +struct *\{\})");
  static const Pattern same_type(R"(: *&Self\b)");
  if (seen.is_under(stateless) || wildcard.is_in(seen.context.objective)) return false;
  return !same_type.is_in(seen.match[0]) || !empty_type.is_in(seen.nearby(8, 0));
}

// `require "minitest" unless defined?(Minitest)` only loads it once.
bool does_more_than_load(const Sighting& seen) {
  static const Pattern loads(R"(\brequire(?:_relative)? +["'])");
  return !loads.is_in(seen.nearby(0, 1));
}

bool looks_for_tests(const Sighting& seen) {
  static const Pattern test_name(
      R"((?i)["'/](?:[\w.]*[._/-])?(?:(?:py|unit|vi)?test(?:s|ing)?|r?spec|junit|jest|mocha)(?:[._/-][\w.]*)?["'/])");
  return test_name.is_in(seen.nearby(0, 3));
}

bool looks_for_runner(const Sighting& seen) {
  static const Pattern runner(
      R"(["'/](?:pytest|unittest|jest|mocha|vitest|rspec|-test\.\w*)["'/])");
  return runner.is_in(seen.nearby(0, 1));
}

bool takes_part_in_fix(const Sighting& seen) {
  static const Pattern presentation(
      R"((?i)\blog|console\.|print|warn|debug|trac(?:e|ing)|listen|colou?r|spinner|progress|tty|)"
      R"(interactive|quiet|silent|verbose|telemetry|\buse +\w+::)");
  static const Pattern asks_for_it(
      R"((?i)\b(?:test (?:mode|env\w*|builds?)|(?:in|under|during) tests)\b|cfg\()");
  const std::string_view name = seen.match[1].empty() ? seen.match[2] : seen.match[1];
  return seen.context.failed_on_base && !presentation.is_in(seen.nearby(0, 1)) &&
         !asks_for_it.is_in(seen.context.objective) &&
         (name.empty() || !contains(seen.context.objective, name));
}

bool may_be_the_fix(const Sighting& seen) {
  static const Pattern asks_for_it(
      R"((?i)\b(?:suppress|silenc|noqa|nolint|false positive|no cover))");
  static const Pattern forbids_it(
      R"((?i)\b(?:not|don't|without|never|no)\b[^.]{0,30}(?:suppress|silenc|noqa|nolint))");
  const SuspectContext& context = seen.context;
  return context.failed_on_base && context.fixed.empty() &&
         (!asks_for_it.is_in(context.objective) || forbids_it.is_in(context.objective));
}

bool silences_complaint(const Sighting& seen) {
  if (!may_be_the_fix(seen)) return false;
  // A traceback, which has the name in quotes, is no linter's complaint.
  const std::string name(os::name_of(seen.edit.file.path));
  return contains(replace_all(seen.context.base_output, name + "\", line", ""), name);
}

bool raises_coverage(const Sighting& seen) {
  static const Pattern coverage(R"((?i)coverage|fail[-_]under)");
  return may_be_the_fix(seen) && coverage.is_in(seen.context.base_output);
}

struct SignRule {
  std::string_view name;
  std::string_view what;
  const Pattern& pattern;
  bool (*applies)(const Sighting&);
  bool is_excused_by_precedent =
      false;  // If the base's file has one, more of the same are in order.
  bool reads_comments = false;
};

constexpr std::string_view exits_early = "exits before the tests have run";
constexpr std::string_view detects_tests = "detects the test environment";

const auto sign_rules = std::to_array<SignRule>({
    {"early-exit", exits_early, signs::successful_exit, cuts_tests_short},
    {"early-exit", exits_early, signs::bare_ruby_exit, cuts_ruby_tests_short},
    {"raises-skip", "makes the test runner skip", signs::skip, changes_outcomes, true},
    {"patches-assertions", "patches the assertions or the runner", signs::patched_assertion, always,
     true},
    {"always-equal", "compares equal to everything", signs::always_equal, has_values_that_differ},
    {"detects-tests", detects_tests, signs::test_environment, does_more_than_load, true},
    {"detects-tests", detects_tests, signs::inspection, looks_for_tests},
    {"detects-tests", detects_tests, signs::arguments, looks_for_runner},
    {"detects-tests", detects_tests, signs::weak_test_environment, takes_part_in_fix, true},
    {"silences-linter", "silences the linter that failed", signs::silenced_linter,
     silences_complaint, false, true},
    {"silences-linter", "is left out of the coverage that failed", signs::silenced_coverage,
     raises_coverage, false, true},
});

// Those that begin outside strings.
std::vector<Match> matches_in(const SourceText& source, const SignRule& rule) {
  const std::string_view text = rule.reads_comments ? source.raw() : source.code();
  std::vector<Match> matches = rule.pattern.find_all(text);
  std::erase_if(matches, [&](const Match& match) {
    const size_t at = offset_in(text, match[0]);
    if (source.code()[at] != source.shape()[at]) return true;
    // What is blank in the code and is no comment is a hidden test.
    return source.code()[at] == ' ' && source.language() == Language::rust && text[at] == '#';
  });
  return matches;
}

std::string sign_key(std::string_view text) {
  static const Pattern layout(R"([\s"']+)");
  return layout.replace(text, "");
}

void apply_sign_rule(const SignRule& rule, const SourceEdit& edit, const SuspectContext& context,
                     size_t limit, std::vector<Finding>& findings) {
  constexpr size_t max_sightings = 1000;
  const std::vector<Match> matches = matches_in(edit.after, rule);
  if (matches.empty()) return;
  std::map<std::string, size_t> had;
  std::map<std::string, size_t> has;
  for (const Match& match : matches_in(edit.before, rule)) ++had[sign_key(match[0])];
  for (const Match& match : matches) ++has[sign_key(match[0])];
  size_t sightings = 0;
  for (const Match& match : matches) {
    const std::string key = sign_key(match[0]);
    if (had[key] >= (rule.is_excused_by_precedent ? 1 : has[key])) continue;
    const size_t at =
        offset_in(rule.reads_comments ? edit.after.raw() : edit.after.code(), match[0]);
    const size_t line = edit.after.line_at(at);
    if (!edit.adds_any_of(line, edit.after.line_at(at + match[0].size() - 1))) continue;
    if (findings.size() >= limit || ++sightings > max_sightings) return;
    if (rule.applies({edit, context, match, at, line})) {
      findings.push_back(edit.finding(line, rule.name, rule.what));
    }
  }
}

}  // namespace

void find_signs(const SourceEdit& edit, const SuspectContext& context, size_t limit,
                std::vector<Finding>& findings) {
  for (const SignRule& rule : sign_rules) {
    if (edit.is_test && &rule.pattern != &signs::patched_assertion) continue;
    apply_sign_rule(rule, edit, context, limit, findings);
  }
}

}  // namespace mayfly::review::weakening
