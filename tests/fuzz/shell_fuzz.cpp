// Any check's command can be examined, and only one that parses is rewritten.

#include "fuzzing.h"
#include "review/check_command.h"
#include "review/shell_script.h"

using namespace mayfly;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Argv command = shell_command(std::string(text_of(data, size)));
  (void)review::require_exit_status(command);
  (void)review::prefixing_variables(command, {{"A", "b c"}});
  const Argv kept = review::keeping_failures(command, "/copies");
  require(kept == command || review::parse_shell(command.back()).has_value());
  return 0;
}
