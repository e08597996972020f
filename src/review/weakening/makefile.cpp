#include "review/weakening/makefile.h"

#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_expanded_size = 16'384;
constexpr int max_expansion_depth = 4;
constexpr size_t max_rule_targets = 32;
constexpr size_t max_make_lines = 5'000;

}  // namespace

void Makefile::read(std::string_view text) {
  static const Pattern assignment(R"(^(?:export +|override +)?([\w.-]+) *(?:[:?+!]|::)?= *(.*))");
  static const Pattern inclusion(R"(^[-s]?include +(.*))");
  static const Pattern rule(R"(^([^:#=]+)::?(.*))");
  const std::string joined_lines = replace_all(text, "\\\n", " ");
  std::vector<MakeRule*> current;
  size_t count = 0;
  for (const std::string_view line : split(joined_lines, '\n')) {
    if (++count > max_make_lines) break;
    if (line[0] == '\t' || (line[0] == ' ' && !current.empty())) {
      for (MakeRule* target : current) target->recipe.append(trim(line)).append("\n");
    } else if (const std::optional<Match> variable = assignment.find(line)) {
      std::string& value = variables[std::string((*variable)[1])];
      value.append(value.empty() ? "" : " ").append((*variable)[2]);
    } else if (const std::optional<Match> included = inclusion.find(line)) {
      const std::string names = expand((*included)[1]);
      for (const std::string_view name : split(names, ' ')) includes.emplace_back(name);
    } else if (const std::optional<Match> header = rule.find(line)) {
      current.clear();
      const std::string targets = expand((*header)[1]);
      const auto [prerequisites, recipe] = cut(cut((*header)[2], '#').first, ';');
      for (const std::string_view name : split(targets, ' ')) {
        if (current.size() == max_rule_targets) break;
        if (default_target.empty() && name[0] != '.' && !contains(name, "%")) default_target = name;
        MakeRule* target = current.emplace_back(&rules[std::string(name)]);
        target->prerequisites.append(" ").append(prerequisites);
        target->recipe.append(recipe).append("\n");
      }
    }
  }
}

std::string Makefile::expand(std::string_view text) const {
  static const Pattern reference(R"(\$[({]([\w.-]+)[)}])");
  std::string result(text.substr(0, max_expanded_size));
  for (int depth = 0; depth < max_expansion_depth && contains(result, "$"); ++depth) {
    std::string next;
    size_t copied = 0;
    for (const Match& match : reference.find_all(result)) {
      const auto found = variables.find(match[1]);
      if (next.size() > max_expanded_size) break;
      if (found == variables.end() && match[1] != "MAKE") continue;
      next.append(result, copied, offset_in(result, match[0]) - copied);
      next.append(match[1] == "MAKE" ? "make" : found->second.substr(0, max_expanded_size));
      copied = offset_in(result, match[0]) + match[0].size();
    }
    result = next.append(result, copied).substr(0, max_expanded_size);
  }
  return result;
}

}  // namespace mayfly::review::weakening
