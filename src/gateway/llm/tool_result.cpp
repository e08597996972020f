#include "gateway/llm/tool_result.h"

#include <algorithm>
#include <array>

#include "gateway/llm/json_reading.h"
#include "os/text.h"

namespace mayfly::gateway {
namespace {

// The beginning of a line that an agent writes.
struct Label {
  enum class Role { varies, status, failure, steady };

  std::string_view text;
  Role role;
};

// Codex writes these before the output.
constexpr auto leading_labels = std::to_array<Label>({
    {"Chunk ID: ", Label::Role::varies},
    {"Wall time", Label::Role::varies},
    {"Original token count: ", Label::Role::varies},
    {"Total output lines: ", Label::Role::varies},
    {"Exit code: ", Label::Role::status},
    {"Process exited with code ", Label::Role::status},
    {"Process running with ", Label::Role::steady},
    {"Script failed", Label::Role::failure},
    {"Script ", Label::Role::steady},
});

// Gemini CLI writes these after it.
constexpr auto trailing_labels = std::to_array<Label>({
    {"Process Group PGID: ", Label::Role::varies},
    {"Background PIDs: ", Label::Role::varies},
    {"Exit Code: ", Label::Role::status},
    {"Signal: ", Label::Role::status},
});

// Returns the line as it is to be kept, or nothing if it has none of the labels.
std::optional<std::string> read_labelled(std::string_view line, const auto& labels, bool& failed) {
  const auto label =
      std::ranges::find_if(labels, [&](const Label& one) { return line.starts_with(one.text); });
  if (label == labels.end()) return std::nullopt;
  failed |= label->role == Label::Role::failure ||
            (label->role == Label::Role::status &&
             parse_integer<int64_t>(line.substr(label->text.size())).value_or(0) != 0);
  return label->role == Label::Role::varies ? "" : std::string(line) + "\n";
}

void take_heading(std::string_view& text, NormalizedResult& result) {
  NormalizedResult heading;
  for (std::string_view rest = text; !rest.empty();) {
    const auto [line, after] = cut(rest, '\n');
    if (line == "Output:") {
      result = std::move(heading);
      text = after;
      return;
    }
    const auto kept = read_labelled(line, leading_labels, heading.failed);
    if (!kept) return;
    heading.text += *kept;
    rest = after;
  }
}

std::string take_trailer(std::string_view& text, bool& failed) {
  std::string trailer;
  for (size_t taken = 0; taken < trailing_labels.size(); ++taken) {
    const size_t start = text.rfind('\n') + 1;
    if (taken == 0 && !text.substr(start).starts_with(trailing_labels[0].text)) break;
    const auto kept = read_labelled(text.substr(start), trailing_labels, failed);
    if (!kept) break;
    trailer.insert(0, *kept);
    text = text.substr(0, start == 0 ? 0 : start - 1);
  }
  return trailer;
}

// Codex gives a command's outcome as a line of JSON when a script ran it.
bool add_outcome(std::string_view line, NormalizedResult& result) {
  if (!line.starts_with("{\"")) return false;
  const Document outcome = parse_document(line);
  const Document& metadata = member_of(outcome, "metadata");
  const Document& facts = metadata.contains("duration_seconds") ? metadata : outcome;
  if (!facts.contains("duration_seconds") && !facts.contains("wall_time_seconds")) return false;
  if (!member_of(outcome, "output").is_string()) return false;
  if (const Document& status = member_of(facts, "exit_code"); status.is_number()) {
    result.failed |= status != 0;
    result.text += "Process exited with code " + status.dump() + "\n";
  } else if (const Document& session = member_of(facts, "session_id"); session.is_number()) {
    result.text += "Process running with session ID " + session.dump() + "\n";
  }
  result.text += text_in(outcome, "output");
  return true;
}

// Claude Code adds reminders to whichever result comes next, and timings to a sub-agent's.
std::string without_element(std::string_view text, std::string_view open, std::string_view close) {
  std::string kept;
  for (size_t start = 0; (start = text.find(open)) != std::string_view::npos;) {
    const size_t end = text.find(close, start);
    if (end == std::string_view::npos) break;
    kept += text.substr(0, start);
    text.remove_prefix(end + close.size());
  }
  return kept.append(text);
}

}  // namespace

NormalizedResult normalize_result(std::string_view text) {
  const std::string bare =
      without_element(without_element(text, "<system-reminder>", "</system-reminder>"),
                      "<usage>total_tokens", "</usage>");
  std::string_view rest = trim(bare);
  constexpr std::string_view open = "<untrusted_context>";
  constexpr std::string_view close = "</untrusted_context>";
  if (rest.starts_with(open) && rest.ends_with(close)) {
    rest = trim(rest.substr(open.size(), rest.size() - open.size() - close.size()));
  }

  NormalizedResult result;
  result.failed = rest.starts_with("Tool failed: ");  // The built-in agent's words.
  take_heading(rest, result);
  const std::string trailer = take_trailer(rest, result.failed);
  while (!rest.empty()) {
    const auto [line, after] = cut(rest, '\n');
    rest = after;
    // A long output is put in a file with a new name each time.
    if (!add_outcome(line, result)) result.text += line.substr(0, line.find("output saved to: "));
    result.text += '\n';
  }
  result.text = std::string(trim(result.text + trailer));
  return result;
}

}  // namespace mayfly::gateway
