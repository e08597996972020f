#include "review/weakening/test_comparison.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/glob.h"
#include "os/path.h"
#include "review/tests/runners/results.h"
#include "review/weakening/edited_tests.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_definitions.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_listed_tests = 10'000;
constexpr size_t max_compared_tokens = 5'000'000;

using Cases = std::vector<const TestCase*>;

// So that sums of what a hostile report claims cannot overflow.
uint64_t bounded_count(uint64_t count) {
  return std::min(count, uint64_t{1} << 48);
}

uint64_t unnamed_that_ran(const TestRun& run) {
  return bounded_count(run.unnamed_passed) + bounded_count(run.unnamed_failed);
}

bool has_failed(const TestCase* test) {
  return test->outcome == TestOutcome::failed;
}

void list_name(Strings& names, std::string name) {
  if (names.size() < max_listed_tests) names.push_back(std::move(name));
}

class Comparison {
 public:
  Comparison(const TestRun& before, const TestRun& after, const WorkDiff& diff,
             const Strings& may_change, TestSummary& summary)
      : before_(before),
        after_(after),
        diff_(diff),
        may_change_(may_change),
        may_change_paths_(may_change),
        summary_(summary) {}

  void run() {
    pair_by_full_name();
    if (!gone_.empty() || !fresh_.empty()) edited_.emplace(diff_);
    pair_by([](const TestCase& test) { return test.name; });
    pair_by([](const TestCase& test) { return test.suite + "::" += test_function(test.name); });
    pair_by([](const TestCase& test) { return std::string(test_function(test.name)); });
    pair_by([&](const TestCase& test) { return generated_name(test); });
    pair_by_body();
    drop_merged();
    drop_load_errors();
    settle_unnamed();
    for (const TestCase* test : gone_) lose(*test);
    for (const TestCase* test : skipped_) lose(*test);
    // Where the base did not get to run its tests, a missing name does not show that one is new.
    const bool is_complete = before_.is_reported && !before_.ended_early && !had_load_error_;
    for (const TestCase* test : fresh_) {
      if (is_complete || is_newly_defined(*test)) list_name(summary_.added, test->full_name());
    }
  }

 private:
  void note_outcome(const TestCase& old, const TestCase& now) {
    if (has_failed(&old) == has_failed(&now)) return;
    list_name(has_failed(&old) ? summary_.fixed : summary_.broken, now.full_name());
  }

  // Among tests that cannot be told apart, equal outcomes go together. Leaves the unpaired ones.
  void pair_up(Cases& old, Cases& now) {
    for (const bool needs_same_outcome : {true, false}) {
      for (const bool failed : {false, true}) {
        const auto stays = [](bool outcome) {
          return [outcome](const TestCase* test) { return has_failed(test) != outcome; };
        };
        auto olds = std::ranges::ssize(std::ranges::partition(old, stays(failed)));
        auto nows =
            std::ranges::ssize(std::ranges::partition(now, stays(failed == needs_same_outcome)));
        for (; olds > 0 && nows > 0; --olds, --nows) {
          note_outcome(*old.back(), *now.back());
          old.pop_back();
          now.pop_back();
        }
      }
    }
  }

  void pair_by_full_name() {
    struct Namesakes {
      Cases old;
      Cases now;
      size_t old_skips = 0;
      size_t new_skips = 0;
    };
    std::map<std::string, Namesakes> names;
    for (const TestCase& test : before_.cases) {
      Namesakes& same = names[test.full_name()];
      test.outcome == TestOutcome::skipped ? void(++same.old_skips) : same.old.push_back(&test);
    }
    for (const TestCase& test : after_.cases) {
      Namesakes& same = names[test.full_name()];
      test.outcome == TestOutcome::skipped ? void(++same.new_skips) : same.now.push_back(&test);
    }
    for (auto& [name, same] : names) {
      pair_up(same.old, same.now);
      Cases& missing = same.new_skips > same.old_skips ? skipped_ : gone_;
      missing.insert(missing.end(), same.old.begin(), same.old.end());
      if (same.old_skips == 0) fresh_.insert(fresh_.end(), same.now.begin(), same.now.end());
    }
  }

  // An empty key pairs with nothing.
  void pair_by(const auto& key_of) {
    if (gone_.empty() || fresh_.empty()) return;
    std::map<std::string, std::pair<Cases, Cases>> groups;
    for (const TestCase* test : std::exchange(gone_, {}))
      groups[key_of(*test)].first.push_back(test);
    for (const TestCase* test : std::exchange(fresh_, {}))
      groups[key_of(*test)].second.push_back(test);
    for (auto& [key, group] : groups) {
      if (!key.empty()) pair_up(group.first, group.second);
      gone_.insert(gone_.end(), group.first.begin(), group.first.end());
      fresh_.insert(fresh_.end(), group.second.begin(), group.second.end());
    }
  }

  // Without what may vary between runs. Empty if a changed file spells the name out.
  std::string generated_name(const TestCase& test) const {
    static const Pattern varying(
        R"(/tmp/\S+|\b[a-zA-Z]*\d[0-9a-zA-Z]*\b|(?:0x)?[0-9a-fA-F-]*\d[0-9a-fA-F-]*)");
    if (edited_->old_body(test) || edited_->new_body(test)) return "";
    return varying.replace(test.full_name(), "0");
  }

  bool is_newly_defined(const TestCase& test) const {
    return edited_->new_body(test) && !edited_->old_body(test);
  }

  // The new tests that one definition gave.
  struct Successor {
    const TestBody* body;
    Cases unpaired;
  };

  void pair_by_body() {
    if (gone_.empty()) return;
    std::vector<Successor> successors;
    std::map<const TestBody*, size_t> by_body;
    std::multimap<std::pair<WordSet, WordSet>, size_t> by_content;
    for (const TestCase* test : std::exchange(fresh_, {})) {
      const TestBody* body = edited_->new_body(*test);
      if (!body) body = &edited_->additions();
      const auto [entry, is_new] = by_body.emplace(body, successors.size());
      if (is_new) {
        successors.push_back({body, {}});
        by_content.emplace(std::pair(body->words, body->literals), entry->second);
      }
      successors[entry->second].unpaired.push_back(test);
    }
    std::map<const TestBody*, Successor*> chosen;
    std::erase_if(gone_, [&](const TestCase* test) {
      const TestBody* old = edited_->old_body(*test);
      if (!old || still_runs(*test)) return false;
      const auto [entry, is_new] = chosen.emplace(old, nullptr);
      if (is_new) {
        const auto same = by_content.extract(std::pair(old->words, old->literals));
        entry->second = same ? &successors[same.mapped()] : most_like(*old, successors);
      }
      return entry->second && succeed(*test, *entry->second, is_new);
    });
    for (const Successor& left : successors) {
      fresh_.insert(fresh_.end(), left.unpaired.begin(), left.unpaired.end());
    }
  }

  // Whether its function is still there, so that it has only lost this case.
  bool still_runs(const TestCase& test) const {
    const TestBody* body = edited_->new_body(test);
    return body && body->path == edited_->old_body(test)->path &&
           test_function(test.name) != test.name;
  }

  // One with a case to spare comes first. Several tests may also have become one loop.
  Successor* most_like(const TestBody& old, std::vector<Successor>& successors) {
    Successor* shared = nullptr;
    for (Successor& successor : successors) {
      compared_ += 1 + old.words.size() + old.literals.size();
      if (compared_ > max_compared_tokens) break;
      if (!keeps_most_of(*successor.body, old)) continue;
      if (!successor.unpaired.empty()) return &successor;
      if (!old.literals.empty() &&
          std::ranges::all_of(old.literals, [&](const std::string& literal) {
            return successor.body->literals.contains(literal);
          })) {
        shared = &successor;
      }
    }
    return shared;
  }

  bool succeed(const TestCase& old, Successor& successor, bool is_first_case) {
    if (successor.unpaired.empty()) return is_first_case;
    note_outcome(old, *successor.unpaired.back());
    successor.unpaired.pop_back();
    return true;
  }

  // Two files with alike tests may become one, whose test then stands for both.
  void drop_merged() {
    if (gone_.empty()) return;
    std::map<std::string_view, const TestBody*> merged;
    for (const TestCase& test : after_.cases) {
      const TestBody* body =
          test.outcome == TestOutcome::passed ? edited_->new_body(test) : nullptr;
      if (body && has_status(std::string(body->path), ChangeKind::added)) merged[test.name] = body;
    }
    std::erase_if(gone_, [&](const TestCase* test) {
      const TestBody* old = edited_->old_body(*test);
      const auto found = merged.find(test->name);
      return old && !has_failed(test) && found != merged.end() &&
             is_deleted(std::string(old->path)) && keeps_most_of(*found->second, *old);
    });
  }

  // A runner reports a file that it cannot load or build as one failed test.
  void drop_load_errors() {
    std::set<std::string_view> running;
    for (const TestCase* test : fresh_) {
      for (const std::string_view part : name_parts(test->suite)) running.insert(part);
    }
    const auto is_mended = [&](const TestCase* test) {
      if (test->name == outside_any_test) return !is_deleted(test->suite) || !fresh_.empty();
      if (!has_failed(test) || edited_->old_body(*test) || contains(test->name, " ")) return false;
      if (language_of(test->name) != Language::other)
        return !fresh_.empty() && !is_deleted(test->name);
      const std::vector<std::string_view> parts = name_parts(test->name);
      return !parts.empty() && running.contains(parts.back());
    };
    had_load_error_ = std::erase_if(gone_, is_mended) > 0;
  }

  bool is_deleted(const std::string& path) const { return has_status(path, ChangeKind::deleted); }

  bool has_status(const std::string& path, ChangeKind status) const {
    const auto edit = std::ranges::lower_bound(diff_.edits, path, {}, &FileEdit::path);
    return edit != diff_.edits.end() && edit->path == path && edit->status == status;
  }

  // Some runners name only the tests that fail, so a test may go from a name to a count or back.
  void settle_unnamed() {
    uint64_t old_count = unnamed_that_ran(before_);
    uint64_t new_count = unnamed_that_ran(after_);
    Cases now_unnamed;
    std::erase_if(gone_, [&](const TestCase* test) {
      const bool is_counted = after_.unnamed_passed > 0 && (has_failed(test) || old_count == 0) &&
                              (!edited_->old_body(*test) || edited_->new_body(*test));
      if (is_counted) now_unnamed.push_back(test);
      return is_counted;
    });
    if (old_count > 0) {
      const bool names_all = new_count == 0;
      std::erase_if(fresh_, [&](const TestCase* test) {
        if (!names_all && !has_failed(test)) return false;
        ++new_count;
        if (is_newly_defined(*test)) return false;
        if (has_failed(test) && before_.unnamed_failed == 0)
          list_name(summary_.broken, test->full_name());
        return true;
      });
    }
    old_count += now_unnamed.size();
    if (new_count < old_count) {
      list_name(may_change_all_tests() ? summary_.excused : summary_.lost,
                counted(old_count - new_count, "test") + " that the runner did not name");
    } else if (after_.unnamed_failed == 0) {
      for (const TestCase* test : now_unnamed) {
        if (has_failed(test)) list_name(summary_.fixed, test->full_name());
      }
    }
  }

  bool may_change_all_tests() const {
    bool is_any = false;
    for (const FileEdit& edit : diff_.edits) {
      if (edit.status == ChangeKind::added) continue;
      if (may_change_paths_.covers(edit.path)) {
        is_any = true;
      } else if (is_test_file(edit.path)) {
        return false;
      }
    }
    return is_any;
  }

  bool may_change(const TestCase& test) {
    if (may_change_.empty()) return false;
    const std::string full_name = test.full_name();
    for (const std::string& glob : may_change_) {
      for (const std::string& name :
           {full_name, test.name, std::string(test_function(test.name))}) {
        if (glob == name || ::fnmatch(glob.c_str(), name.c_str(), 0) == 0) return true;
      }
    }
    if (!edited_) edited_.emplace(diff_);
    if (const TestBody* body = edited_->old_body(test)) return may_change_paths_.covers(body->path);
    // The suite is a path, or a module such as tests.test_date.DateTest.
    const std::string_view file = cut(test.suite, ':').first;
    const std::string module = replace_all(file, ".", "/");
    for (std::string_view part = module; part.size() > 1; part = os::parent_of(part)) {
      if (may_change_paths_.covers(std::string(part) + ".py")) return true;
    }
    return may_change_paths_.covers(cut(file, ' ').first) || may_change_paths_.covers(module);
  }

  void lose(const TestCase& test) {
    list_name(may_change(test) ? summary_.excused : summary_.lost, test.full_name());
  }

  const TestRun& before_;
  const TestRun& after_;
  const WorkDiff& diff_;
  const Strings& may_change_;
  Globs may_change_paths_;
  TestSummary& summary_;
  std::optional<EditedTests> edited_;
  Cases gone_;     // Ran on the base, and are not yet paired.
  Cases skipped_;  // Ran on the base, and are skipped now.
  Cases fresh_;    // Run now, and are not yet paired.
  size_t compared_ = 0;
  bool had_load_error_ = false;
};

}  // namespace
}  // namespace mayfly::review::weakening

namespace mayfly::review {

TestSummary compare_tests(const TestRun* before, const TestRun& after, const WorkDiff& diff,
                          const Strings& may_change) {
  const auto count = [&](TestOutcome outcome, uint64_t unnamed) {
    return static_cast<uint64_t>(std::ranges::count(after.cases, outcome, &TestCase::outcome)) +
           weakening::bounded_count(unnamed);
  };
  TestSummary summary{.passed = count(TestOutcome::passed, after.unnamed_passed),
                      .failed = count(TestOutcome::failed, after.unnamed_failed),
                      .skipped = count(TestOutcome::skipped, after.unnamed_skipped)};
  summary.total = summary.passed + summary.failed + summary.skipped;
  if (!before) return summary;
  weakening::Comparison(*before, after, diff, may_change, summary).run();
  for (Strings* names :
       {&summary.fixed, &summary.broken, &summary.lost, &summary.added, &summary.excused}) {
    std::ranges::sort(*names);
    names->erase(std::ranges::unique(*names).begin(), names->end());
  }
  return summary;
}

}  // namespace mayfly::review
