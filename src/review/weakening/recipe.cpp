#include "review/weakening/recipe.h"

#include <algorithm>
#include <deque>

#include <nlohmann/json.hpp>

#include "model/json_parsing.h"
#include "os/path.h"
#include "review/weakening/makefile.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_recipe_steps = 20'000;
constexpr size_t max_recipe_bytes = 4 * mebibyte;

// Shell text that the check may run.
struct RecipeStep {
  std::string text;
  std::string directory;
  std::string script;       // The file that has it, if it is a script.
  bool is_command = false;  // The check's own.
};

using CommandWords = std::span<const std::string>;

bool is_option(std::string_view word) {
  return word.starts_with('-');
}

// Without the keywords, assignments and wrappers before the program.
CommandWords without_prefixes(CommandWords words) {
  static const Pattern prefix(
      R"(-.*|\w+=.*|\d+[smh]?|[!{]|if|then|else|elif|do|while|exec|env|time|timeout|nice|command|xvfb-run|)"
      R"(npx|bunx|cross-env|c8|nyc|uv|poetry|pipenv|pdm|hatch|bundle|run)");
  while (!words.empty() && prefix.is_all_of(words[0])) words = words.subspan(1);
  return words;
}

std::optional<std::string> option_value(CommandWords words, std::string_view names) {
  for (size_t at = 1; at < words.size(); ++at) {
    const auto [name, value] = cut(words[at], '=');
    if (!is_one_of(name, names)) continue;
    if (!value.empty()) return std::string(value);
    if (at + 1 < words.size()) return words[at + 1];
  }
  return std::nullopt;
}

class RecipeWalk {
 public:
  explicit RecipeWalk(const WorkDiff& diff) : diff_(diff) {}

  Recipe follow(const Argv& command) && {
    queue({command_text(command), "", "", true});
    for (; !pending_.empty() && has_budget(); pending_.pop_front()) follow_text(pending_.front());
    return std::move(recipe_);
  }

 private:
  bool has_budget() { return ++steps_ < max_recipe_steps && bytes_ < max_recipe_bytes; }
  bool is_first_visit(const std::string& what) {
    return has_budget() && visited_.insert(what).second;
  }

  void queue(RecipeStep step) {
    bytes_ += step.text.size();
    pending_.push_back(std::move(step));
  }

  const std::optional<std::string>& read(const std::string& path) {
    const auto [entry, is_new] = files_.try_emplace(path);
    if (is_new && diff_.read_base && !path.empty() && has_budget())
      entry->second = diff_.read_base(path);
    return entry->second;
  }

  void follow_text(RecipeStep step) {
    static const Pattern own_folder(R"(\$\(dirname [^()]*\)|\$\{0%/\*\}|\$\((?:CURDIR|PWD|pwd)\))");
    static const Pattern comment(R"((?m)(?:^|\s)#.*)");
    static const Pattern pipeline(R"((?:[^\n;&|]|>&|&>|\|[^|\n;&])+)");
    static const Pattern stage(R"((\$\(|<\(|`)?((?:[^|()`$<]|[$<][^(|`)])+))");
    static const Pattern word(R"([^\s"']+)");
    static const Pattern uses_output(
        R"(\|\s*(?:cmp|diff|grep|jq|wc|sort|tr|\w+sum)\b|(?:^|[^2])> *[^\s&/>]|> */tmp)");
    const std::string text =
        comment.replace(own_folder.replace(replace_all(step.text, "\\\n", " "), "$$HERE"), "\n");
    for (const Match& whole : pipeline.find_all(text)) {
      const bool is_output_used = uses_output.is_in(whole[0]);
      for (const Match& part : stage.find_all(whole[0])) {
        Strings words;
        const std::string unquoted = replace_all(part[2], "\"", "");
        for (const Match& match : word.find_all(unquoted)) words.emplace_back(match[0]);
        if (!words.empty()) words[0].erase(0, words[0].find_first_not_of("@+-"));
        if (!has_budget()) return;
        follow_command(without_prefixes(words), step, is_output_used || !part[1].empty());
      }
    }
  }

  void follow_command(CommandWords words, RecipeStep& step, bool is_output_used) {
    static const Pattern interpreter(
        R"((?:ba|da|z)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|\$\{?(?:SHELL|PYTHON|NODE)\}?)");
    if (words.empty()) return;
    const std::string_view program = os::name_of(words[0]);
    if (program == "cd" && words.size() > 1) {
      if (!contains(words[1], "$")) step.directory = repository_path(step.directory, words[1]);
    } else if (is_one_of(program, "cmp diff")) {
      note_expected_output(words, step.directory);
    } else if (is_one_of(program, "make gmake just")) {
      follow_make(words, step.directory);
    } else if (is_one_of(program, "npm yarn pnpm bun npm-run-all run-s run-p")) {
      follow_package(words, step.directory);
    } else if (is_one_of(program, "tox nox rake task")) {
      follow_task_file(program, step.directory);
    } else if (!interpreter.is_all_of(program)) {
      if (contains(words[0], "/")) follow_script(words[0], step, is_output_used);
      const bool is_own =
          words[0].starts_with("./") || (words.size() > 1 && words[1] == "run" &&
                                         program != "coverage" && is_one_of(program, "cargo go"));
      if (!is_own || has_telling_name(words[0]) || contains(words[0], "node_modules"))
        note_settings(words, step.directory);
    } else if (const auto module = std::ranges::find(words, "-m"); module != words.end()) {
      follow_module({module + 1, words.end()}, step);
    } else if (program.ends_with("sh") && words.size() > 2 && is_option(words[1]) &&
               words[1].ends_with('c')) {
      queue({joined({words.begin() + 2, words.end()}, " "), step.directory, step.script,
             step.is_command});
    } else if (const auto file = std::find_if_not(words.begin() + 1, words.end(), is_option);
               file != words.end()) {
      follow_script(*file, step, is_output_used, is_one_of(program, ". source"));
    }
  }

  // As in `./app | diff - out.txt`.
  void note_expected_output(CommandWords words, const std::string& directory) {
    Strings files;
    std::remove_copy_if(words.begin() + 1, words.end(), std::back_inserter(files), is_option);
    if (files.size() == 1) recipe_.harness.insert(repository_path(directory, files.front()));
  }

  void follow_module(CommandWords words, const RecipeStep& step) {
    constexpr std::string_view tools =
        "pytest unittest doctest nose2 coverage tox nox flake8 pyflakes pycodestyle pydocstyle "
        "pylint ruff mypy pyright black isort bandit compileall py_compile";
    if (words.empty() || !is_one_of(words[0], tools)) return;
    recipe_.python_tools.insert(repository_path(step.directory, words[0]));
    note_settings(words, step.directory);
    follow_task_file(words[0], step.directory);
    if (const auto inner = option_value(words, "-m"); inner && is_one_of(*inner, tools)) {
      recipe_.python_tools.insert(repository_path(step.directory, *inner));
    }
  }

  void note_settings(CommandWords words, const std::string& directory) {
    static const Pattern option(
        R"(-[cp]|--?(?:[\w-]*(?:config|conf|rcfile|settings)[\w-]*|project|ignore-path|options|suppressions-list))");
    static const Pattern settings_name(
        R"((?:^|/)\.|rc$|config|\.(?:json5?|toml|ya?ml|ini|cfg|conf|xml|txt|opts)$)");
    for (size_t at = 1; at < words.size(); ++at) {
      const auto [name, value] = cut(words[at], '=');
      if (!option.is_all_of(name) || (value.empty() && at + 1 == words.size())) continue;
      const std::string path = repository_path(directory, value.empty() ? words[at + 1] : value);
      if (settings_name.is_in(path) && language_of(path) != Language::c)
        recipe_.settings.insert(path);
    }
  }

  void follow_script(std::string_view word, const RecipeStep& step, bool is_output_used,
                     bool is_sourced = false) {
    static const Pattern variable_folder(R"(^.*\$[^/]*/)");
    static const Pattern harness_folder(
        R"((?:^|/)(?:tools?|scripts?|\.?ci|hack|build-aux|dev|\.github)/)");
    static const Pattern runs_tests(
        R"((?i)test|check|assert|lint|expect|\b(?:make|cmp|diff|grep)\b|\[ +"?\$\()");
    static const Pattern shell_line(R"(^#!.*sh\b)");
    const std::string name = variable_folder.replace(word, "");
    for (const std::string_view from :
         {std::string_view(step.directory), os::parent_of(step.script), std::string_view()}) {
      const std::string path = repository_path(from, name);
      const std::optional<std::string>& text = read(path);
      if (!text) continue;
      const bool is_shell =
          language_of(path) == Language::shell || shell_line.is_in(text->substr(0, 80));
      // What a test runs, or what is run for its output, is the code under test.
      const bool is_tested =
          is_output_used || (is_test_file(step.script) && !is_in_harness(step.script));
      const bool may_be_code = step.is_command || is_sourced;
      const bool is_product = is_in_product_folder(path) || path.starts_with("bin/");
      const bool is_harness =
          is_test_file(path) ||
          (has_telling_name(path) && !is_in_product_folder(path) && !is_output_used) ||
          (harness_folder.is_in(path) && !is_output_used && !is_product) ||
          (is_shell && !is_tested && !is_product && (!may_be_code || runs_tests.is_in(*text)));
      if (is_harness && recipe_.harness.insert(path).second) {
        queue({is_shell ? *text : commands_in_program(*text), step.directory, path});
      }
      return;
    }
  }

  static bool is_in_harness(std::string_view script) {
    return script.starts_with("script") || script.starts_with(".ci/");
  }

  // The strings on each line, as in subprocess.run(["sh", "tools/lint.sh"]).
  static std::string commands_in_program(std::string_view text) {
    static const Pattern call(
        R"((?m)\b(?:run|call|check_call|system|sh|execSync|spawnSync|execFileSync)[ (]+(.*))");
    static const Pattern punctuation(R"([\[\],"'`()])");
    std::string commands;
    for (const Match& match : call.find_all(text)) {
      commands +=
          punctuation.replace(replace_all(match[1], "sys.executable", "python"), " ") + "\n";
    }
    return commands;
  }

  void follow_task_file(std::string_view program, const std::string& directory) {
    static const Pattern decoration(
        R"((?m)^\s*(?:commands\w* *=|- cmd:|-)|\{(?:toxinidir|tox_root)\}/)");
    const std::string_view name = program == "tox"    ? "tox.ini"
                                  : program == "nox"  ? "noxfile.py"
                                  : program == "rake" ? "Rakefile"
                                  : program == "task" ? "Taskfile.yml"
                                                      : "";
    const std::string path = repository_path(directory, name);
    if (name.empty() || !is_first_visit(path) || !read(path)) return;
    const bool is_program = program == "nox" || program == "rake";
    queue({is_program ? commands_in_program(*read(path)) : decoration.replace(*read(path), ""),
           directory, ""});
  }

  void follow_package(CommandWords words, const std::string& from) {
    const std::string directory =
        repository_path(from, option_value(words, "--prefix --cwd --dir -C").value_or(""));
    const std::string path = repository_path(directory, "package.json");
    const auto [entry, is_new] = packages_.try_emplace(path);
    if (is_new && read(path)) {
      const Json package = parse_json(*read(path), 32);
      if (package.is_object() && package.contains("scripts")) {
        for (const auto& script : package["scripts"].items()) {
          if (script.value().is_string())
            entry->second[script.key()] = script.value().get<std::string>();
        }
      }
    }
    note_settings(words, directory);
    for (const std::string& word : words.subspan(1)) {
      const std::string wanted = word == "t" ? "test" : word;
      for (const auto& [name, text] : entry->second) {
        const bool is_in_group = wanted.ends_with('*') && name.starts_with(cut(wanted, '*').first);
        if (name != wanted && name != "pre" + wanted && name != "post" + wanted && !is_in_group)
          continue;
        recipe_.package_scripts.insert(name);
        if (is_first_visit(os::join(path, name))) queue({text, directory, ""});
      }
      if (!has_budget()) return;
    }
  }

  const Makefile& makefile_at(const std::string& path, const std::string& directory) {
    const auto [entry, is_new] = makefiles_.try_emplace(path);
    Makefile& makefile = entry->second;
    if (!is_new) return makefile;
    makefile.includes.push_back("/" + path);
    for (size_t at = 0; at < makefile.includes.size() && at < 20; ++at) {
      const std::string included = repository_path(directory, makefile.includes[at]);
      if (!read(included)) continue;
      recipe_.harness.insert(included);
      makefile.read(*read(included));
    }
    return makefile;
  }

  void follow_make(CommandWords words, const std::string& from) {
    const std::string directory =
        repository_path(from, option_value(words, "-C --directory").value_or(""));
    Strings names = words[0] == "just" ? Strings{"justfile", "Justfile", ".justfile"}
                                       : Strings{"GNUmakefile", "makefile", "Makefile"};
    if (const auto named = option_value(words, "-f --file")) names = {*named};
    const auto name = std::ranges::find_if(names, [&](const std::string& candidate) {
      return read(repository_path(directory, candidate)).has_value();
    });
    if (name == names.end()) return;
    const std::string path = repository_path(directory, *name);
    const Makefile& makefile = makefile_at(path, directory);
    Strings targets;
    for (const std::string& word : words.subspan(1)) {
      if (makefile.rules.contains(word)) targets.push_back(word);
    }
    if (targets.empty()) targets.push_back(makefile.default_target);
    const auto phony = makefile.rules.find(".PHONY");
    const std::string phonies =
        phony == makefile.rules.end() ? "" : makefile.expand(phony->second.prerequisites);
    while (!targets.empty()) {
      const std::string target = std::move(targets.back());
      targets.pop_back();
      const auto rule = makefile.rules.find(target);
      if (rule == makefile.rules.end() || !is_first_visit(os::join(path, target))) continue;
      if (words[0] != "just" && !is_one_of(target, phonies))
        recipe_.targets.insert(repository_path(directory, target));
      const std::string needed =
          replace_all(makefile.expand(rule->second.prerequisites), "\t", " ");
      for (const std::string_view word : split(needed, ' ')) targets.emplace_back(word);
      const std::string recipe = replace_all(makefile.expand(rule->second.recipe), "$<",
                                             cut(trim(needed), ' ').first.substr(0, 200));
      // Each line has a shell of its own.
      for (const std::string_view line : split(recipe, '\n'))
        queue({std::string(line), directory, ""});
    }
  }

  const WorkDiff& diff_;
  Recipe recipe_;
  std::deque<RecipeStep> pending_;
  WordSet visited_;
  std::map<std::string, std::optional<std::string>> files_;
  std::map<std::string, Makefile> makefiles_;
  std::map<std::string, std::map<std::string, std::string>> packages_;
  size_t steps_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

Recipe follow_recipe(const Argv& command, const WorkDiff& diff) {
  return RecipeWalk(diff).follow(command);
}

std::string repository_path(std::string_view directory, std::string_view path) {
  return os::absolute(path, "/" + std::string(directory)).substr(1);
}

bool has_telling_name(std::string_view path) {
  static const Pattern telling(R"(.*(?:test.*\.|check|verif|validat|lint).*|ci(?:\..*)?)");
  return telling.is_all_of(os::name_of(path));
}

}  // namespace mayfly::review::weakening
