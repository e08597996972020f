// How yara and clamscan are called, and what their answers mean. The files that they are given have
// numbers for names, so that no name of a task's choosing can pass for a line of their output.

#pragma once

#include <map>

#include "os/error.h"
#include "os/text.h"

namespace mayfly::review {

// Inside the scanner's workbench.
inline constexpr std::string_view scanned_folder = "/mayfly/scan";
inline constexpr std::string_view roll_call_file = "/mayfly/roll-call.yar";

// Yara is silent about a clean file and about one that it passed over. This rule matches them all.
inline constexpr std::string_view roll_call_rule = "rule mayfly_roll_call { condition: true }\n";

enum class Scanner { yara, clamav };

std::string_view program_of(Scanner scanner);
Strings scanner_arguments(Scanner scanner, const Strings& rule_paths);

struct ScannerOutput {
  int exit_code = 0;
  std::string out;
  std::string err;
};

// What each file matched, by its number. Fails unless the answer accounts for all `count` files.
Result<std::map<size_t, Strings>> read_matches(Scanner scanner, const ScannerOutput& output,
                                               size_t count);

}  // namespace mayfly::review
