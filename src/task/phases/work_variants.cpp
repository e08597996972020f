#include "task/phases/work_variants.h"

#include <algorithm>

#include "review/weakening/inline_tests.h"
#include "review/weakening/test_files.h"

namespace mayfly::task {
namespace {

constexpr uint64_t max_diff_size = 32 * mebibyte;

using workspace::Entry;
using workspace::Oid;

class TextReader {
 public:
  TextReader(workspace::Objects& objects, std::map<Oid, uint64_t> sizes)
      : objects_(objects), sizes_(std::move(sizes)) {}

  Result<std::string> text_of(const Oid& blob) {
    const auto size = sizes_.find(blob);
    if (size == sizes_.end() || size->second > std::min(review::max_diffed_file_size, left_))
      return "";
    left_ -= size->second;
    std::string text = TRY(objects_.read(blob, review::max_diffed_file_size));
    if (text.find('\0') < 8000) text.clear();  // Git's test for a binary file.
    return text;
  }

 private:
  workspace::Objects& objects_;
  std::map<Oid, uint64_t> sizes_;
  uint64_t left_ = max_diff_size;
};

Result<std::optional<Entry>> base_entry(Task& task, const std::string& path) {
  return workspace::look_up(*task.workspace.objects, task.workspace.base.head_tree, path);
}

Result<std::optional<std::string>> base_text(Task& task, const std::string& path) {
  const std::optional<Entry> entry = TRY(base_entry(task, path));
  if (!entry || !entry->is_blob()) return std::nullopt;
  workspace::Objects& objects = *task.workspace.objects;
  return TRY(TextReader(objects, TRY(objects.sizes({entry->oid}))).text_of(entry->oid));
}

Result<Entry> text_entry(Task& task, const std::string& path, std::string_view text) {
  return Entry{TRY(base_entry(task, path)).value_or(Entry()).mode,
               TRY(task.workspace.objects->write("blob", text))};
}

// New test files may need the task's version of a helper, or repeat a test that it has moved. So
// they go when tests are restored, unless the check or a file that stays refers to them.
Strings new_tests_to_drop(const CheckSpec& check, const review::WorkDiff& diff,
                          const Strings& restored) {
  constexpr size_t max_searched_files = 1000;
  const std::set<std::string_view> is_restored(restored.begin(), restored.end());
  std::string kept = command_text(check.run);
  Strings added;
  bool restores_tests = false;
  for (const review::FileEdit& file : diff.edits) {
    const bool is_test = review::is_test_file(file.path);
    if (is_restored.contains(file.path)) {
      restores_tests |= is_test && file.status != ChangeKind::added;
    } else if (is_test && file.status == ChangeKind::added) {
      added.push_back(file.path);
    } else {
      kept += file.after;
    }
  }
  if (!restores_tests || added.size() > max_searched_files) return {};
  std::erase_if(added, [&](const std::string& path) {
    return kept.find(cut(os::name_of(path), '.').first) != std::string::npos;
  });
  return added;
}

}  // namespace

Result<review::WorkDiff> read_work_diff(Task& task, const workspace::Capture& capture) {
  const os::InterruptHandler interrupts = task.control.interrupt_slow_work(Duration());
  workspace::Objects& objects = *task.workspace.objects;
  // With a filter, what the repository stores is not what the task saw.
  std::vector<std::pair<Oid, Oid>> sides;
  std::vector<Oid> blobs;
  for (const Change& change : capture.changes) {
    const std::optional<Entry> before = TRY(base_entry(task, change.path));
    sides.emplace_back(before && before->is_blob() ? before->oid : "",
                       change.is_submodule ? "" : change.blob);
    blobs.insert(blobs.end(), {sides.back().first, sides.back().second});
  }
  std::erase(blobs, "");
  TextReader reader(objects, TRY(objects.sizes(blobs)));
  review::WorkDiff diff;
  for (size_t index = 0; index < sides.size(); ++index) {
    TRY(os::check_for_interrupts());
    std::string before = TRY(reader.text_of(sides[index].first));
    std::string after = TRY(reader.text_of(sides[index].second));
    diff.edits.push_back({capture.changes[index].path, capture.changes[index].status,
                          std::move(before), std::move(after)});
  }
  std::ranges::sort(diff.edits, {}, &review::FileEdit::path);
  diff.read_base = [&task](const std::string& path) {
    return base_text(task, path).value_or(std::nullopt);
  };
  diff.list_base = [&task] {
    Strings paths;
    for (const auto& [path, entry] :
         find_files(*task.workspace.objects, task.workspace.base.head_tree, Globs({"*"}))
             .value_or(workspace::Tree())) {
      paths.push_back(path);
    }
    return paths;
  };
  return diff;
}

Result<workspace::TreeEdit> restoring_inputs(Task& task, const CheckSpec& check,
                                             const review::WorkDiff& diff, const Strings& files,
                                             const Strings& sources) {
  workspace::TreeEdit edit;
  for (const std::string& path : new_tests_to_drop(check, diff, files))
    edit.put(path, std::nullopt);
  for (const std::string& path : files) edit.put(path, TRY(base_entry(task, path)));
  for (const review::FileEdit& file : diff.edits) {
    if (file.status != ChangeKind::modified || std::ranges::count(sources, file.path) == 0)
      continue;
    const std::string text = review::with_tests_of(file.path, file.after, file.before);
    edit.put(file.path, TRY(text_entry(task, file.path, text)));
  }
  return edit;
}

Result<BaseCode> restoring_code(Task& task, const review::WorkDiff& diff, const Strings& excused) {
  // These list the new tests, but would not build if they listed new sources too.
  const Globs build_files({"CMakeLists.txt", "Makefile", "meson.build"});
  const bool keeps_build_files = std::ranges::all_of(diff.edits, [](const review::FileEdit& file) {
    return file.status == ChangeKind::modified || review::is_test_file(file.path);
  });
  workspace::TreeEdit edit;
  bool has_tests = false;
  for (const review::FileEdit& file : diff.edits) {
    if (review::is_test_file(file.path)) {
      has_tests |= file.status != ChangeKind::deleted;
      continue;
    }
    if (keeps_build_files && build_files.covers(file.path)) continue;
    const std::string text = file.status == ChangeKind::modified
                                 ? review::with_tests_of(file.path, file.before, file.after)
                                 : file.before;
    has_tests |= text != file.before;
    // An excused source file is code, apart from the tests in it.
    const bool may_be_code = file.path.ends_with(".rs") || file.path.ends_with(".py");
    if (!may_be_code && std::ranges::count(excused, file.path) > 0) continue;
    if (text == file.before) {
      edit.put(file.path, TRY(base_entry(task, file.path)));
    } else if (text != file.after) {
      edit.put(file.path, TRY(text_entry(task, file.path, text)));
    }
  }
  return BaseCode{std::move(edit), has_tests};
}

}  // namespace mayfly::task
