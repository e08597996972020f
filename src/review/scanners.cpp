#include "review/scanners.h"

#include <set>

#include <fmt/core.h>

namespace mayfly::review {
namespace {

struct ScannerLine {
  std::optional<size_t> file;
  std::string_view match;  // Empty: it is clean.
};

std::optional<size_t> number_in(std::string_view path) {
  if (!path.starts_with(scanned_folder) || path == scanned_folder) return std::nullopt;
  return parse_integer<size_t>(path.substr(scanned_folder.size() + 1));
}

// "RULE PATH".
ScannerLine read_yara_line(std::string_view line) {
  const auto [rule, path] = cut(line, ' ');
  return {number_in(path), rule == split(roll_call_rule, ' ').at(1) ? "" : rule};
}

// "PATH: OK" or "PATH: SIGNATURE FOUND". Anything else leaves the file unaccounted for.
ScannerLine read_clamav_line(std::string_view line) {
  constexpr std::string_view found = " FOUND";
  const auto [path, answer] = cut(line, ':');
  if (answer.ends_with(found))
    return {number_in(path), trim(answer.substr(0, answer.size() - found.size()))};
  return {answer == " OK" || answer == " Empty file" ? number_in(path) : std::nullopt, {}};
}

}  // namespace

std::string_view program_of(Scanner scanner) {
  return scanner == Scanner::yara ? "yara" : "clamscan";
}

Strings scanner_arguments(Scanner scanner, const Strings& rule_paths) {
  Strings arguments;
  if (scanner == Scanner::yara) {
    arguments = {"--no-warnings", "--recursive", fmt::format("mayfly:{}", roll_call_file)};
    // A namespace each, so that two files may use one name.
    for (const std::string& path : rule_paths)
      arguments.push_back(fmt::format("n{}:{}", arguments.size(), path));
  } else {
    // By default it calls clean whatever is over one of its limits.
    arguments = {"--no-summary",         "--recursive",          "--alert-exceeds-max=yes",
                 "--max-filesize=2000M", "--max-scansize=2000M", "--max-scantime=0"};
    for (const std::string& path : rule_paths) arguments.push_back("--database=" + path);
  }
  arguments.emplace_back(scanned_folder);
  return arguments;
}

Result<std::map<size_t, Strings>> read_matches(Scanner scanner, const ScannerOutput& output,
                                               size_t count) {
  std::map<size_t, Strings> matches;
  std::set<size_t> answered;
  for (const std::string_view text : split(output.out, '\n')) {
    const ScannerLine line =
        scanner == Scanner::yara ? read_yara_line(text) : read_clamav_line(text);
    if (!line.file || *line.file >= count) continue;
    answered.insert(*line.file);
    if (!line.match.empty()) matches[*line.file].push_back(shortened(line.match, 100));
  }
  const int expected_code = scanner == Scanner::clamav && !matches.empty() ? 1 : 0;
  if (output.exit_code == expected_code && answered.size() == count) return matches;

  const std::string_view complaint = cut(trim(output.err), '\n').first;
  const std::string how =
      output.exit_code != expected_code
          ? fmt::format("exited with status {}", output.exit_code)
          : fmt::format("answered for {} of {}", answered.size(), counted(count, "file"));
  return fail("gate.malware",
              fmt::format("{} {}{}{}", program_of(scanner), how, complaint.empty() ? "" : ": ",
                          shortened(complaint, 300)));
}

}  // namespace mayfly::review
