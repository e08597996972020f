#include "review/format_gate.h"

#include <algorithm>
#include <utility>

#include "os/digest.h"
#include "os/path.h"
#include "review/artifact_types.h"
#include "review/bidi.h"

namespace mayfly::review {
namespace {

constexpr int max_links_followed = 40;  // The kernel's.
constexpr size_t max_target_size = 4096;
constexpr std::string_view name_rule = "name";

// Other bytes spell a control by chance. A NUL alone does not tell: a program may have one in a
// comment, which makes it binary to git and not to its compiler.
bool is_binary(std::string_view content) {
  const std::string_view start = content.substr(0, 8000);
  const auto is_odd = [](unsigned char c) { return c < '\t' || (c > '\r' && c < '\x1b'); };
  return std::cmp_greater(std::ranges::count_if(start, is_odd),
                          std::max<size_t>(4, start.size() / 100));
}

std::string_view name_violation(const ContentItem& item) {
  if (has_bidi_control(item.path)) return "has a bidirectional control in its name";
  if (item.path.find('\x1b') != std::string::npos) return "has a terminal's escape in its name";
  return {};
}

}  // namespace

Result<std::string> link_violation(const std::string& path, std::string_view target,
                                   const ContentReaders& readers) {
  std::string leaves = "is a link that leaves the tree";
  if (target.size() > max_target_size) return std::string("is a link with too long a target");
  std::string at(os::parent_of(path));
  Strings ahead;  // The next step is the last.
  const auto follow = [&](std::string_view link) {
    const std::vector<std::string_view> steps = split(cut(link, '\0').first, '/');
    ahead.insert(ahead.end(), steps.rbegin(), steps.rend());
    return !link.starts_with('/');
  };
  if (!follow(target)) return leaves;
  // A longer chain is a loop, which leads nowhere.
  for (int followed = 0; !ahead.empty() && followed <= max_links_followed;) {
    const std::string step = std::move(ahead.back());
    ahead.pop_back();
    if (to_lower(step) == ".git") return std::string("is a link into .git");
    if (step == "..") {
      if (at.empty()) return leaves;
      at = std::string(os::parent_of(at));
    } else if (step == ".") {
      continue;
    } else if (const std::optional<std::string> next = TRY(readers.link(os::join(at, step)))) {
      if (!follow(*next)) return leaves;
      ++followed;
    } else {
      at = os::join(at, step);
    }
  }
  return std::string();
}

FormatGate::FormatGate(const Spec& spec, const GateInput& work, const ContentReaders& readers)
    : spec_(spec), work_(work), readers_(readers), candidates_(spec.gates.excuse) {
  for (Finding finding : work.misnamed) {
    finding.rule = name_rule;
    candidates_.add(std::move(finding));
  }
  for (const Change& change : work.earlier_changes) {
    if (!change.is_submodule) continue;
    const ContentItem item{ContentItem::Kind::earlier_file, change.path};
    candidates_.add(item.finding(link_rule, "is a link to another repository"));
  }
}

Result<> FormatGate::inspect(const ContentItem& item, std::string_view content) {
  const auto object_if = [&](std::string_view rule, std::string_view objection) {
    if (!objection.empty()) candidates_.add(item.finding(rule, objection));
  };
  if (item.is_new_name) object_if(name_rule, name_violation(item));
  if (item.is_link) object_if(link_rule, TRY(link_violation(item.path, content, readers_)));
  if (item.kind == ContentItem::Kind::artifact) {
    object_if("type", type_violation(spec_.artifacts.types, item.path, content));
  }

  if (is_binary(content)) return {};
  const bool is_message = item.kind == ContentItem::Kind::commit;
  LineCounter lines(content);
  find_hidden_bidi(content, is_message || is_prose(item.path), [&](std::string_view line) {
    Finding finding = item.finding(bidi_rule, "holds hidden bidirectional text");
    if (!is_message) finding.line = lines.line_of(line);
    candidates_.add(std::move(finding), os::sha256(trim(line)));
  });
  return {};
}

Result<GateResult> FormatGate::finish() && {
  TRY(candidates_.clear_by_base(work_, readers_, [](std::string_view content, const auto& found) {
    find_hidden_bidi(content, false, [&](std::string_view line) { found(os::sha256(trim(line))); });
  }));
  return std::move(candidates_).verdict("format");
}

}  // namespace mayfly::review
