#include "review/weakening/functions.h"

#include "review/weakening/branches.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

// Its groups are the name and the parameters.
const Pattern& function_header(Language language) {
  static const Pattern python(R"(\bdef +(\w+) *\(([^()]*)\)[^:\n]*:)");
  static const Pattern ruby(R"(\bdef +(?:self\.)?(\w+)[?!]?(?:\(([^()]*)\))?(?: *[=;])?)");
  static const Pattern keyworded(
      R"(\b(?:fn|func(?: *\([^()]*\))?) +(\w+)[^(){};]*\(([^(){};]*)\)[^{};]*\{)");
  static const Pattern c_like(
      R"((\w+)(?: *[=:] *(?:async *)?(?:function *)?)? *\(([^(){};]*)\)[^(){};=]*(?:\{|=>(?: *\{)?))");
  switch (language) {
    case Language::python: return python;
    case Language::ruby: return ruby;
    case Language::rust:
    case Language::go: return keyworded;
    default: return c_like;
  }
}

// A call of one of the program's own functions may compute anything.
bool calls_function(Tokens statement) {
  for (size_t at = 0; at + 1 < statement.size(); ++at) {
    const Token& token = statement[at];
    if (token.kind == TokenKind::word && token.text[0] >= '_' && statement[at + 1].is("( [ = !") &&
        !token.is("return from of asList to_string to_owned into string strdup vec")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<Function> functions_of(const SourceText& source, Tokens tokens) {
  static const Pattern no_parameters(R"(\s*(?:void|&?(?:mut )?self|cls)?\s*)");
  const std::string_view shape = source.shape();
  std::vector<Function> functions;
  for (const auto& [whole, name, parameters] : function_header(source.language()).find_all(shape)) {
    if (is_one_of(name, "if for while switch catch when return function main")) continue;
    const Tokens body = tokens_in(tokens, {offset_in(shape, whole) + whole.size(), shape.size()});
    const Tokens first = statement_at(body, 0);
    const bool is_all = first.size() == body.size() || body[first.size()].is("} end") ||
                        whole.ends_with('>') || whole.ends_with('=');
    const bool is_constant =
        is_constant_result(first) && !calls_function(first) && (first[0].is("return") || is_all);
    functions.push_back({name, !no_parameters.is_all_of(parameters), first, is_constant});
  }
  return functions;
}

}  // namespace mayfly::review::weakening
