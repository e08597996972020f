#include "model/spec/toml_string.h"

#include "model/spec/codec.h"

namespace mayfly {

std::string toml_quoted(std::string_view text) {
  return spec::one_line(toml::value<std::string>(valid_utf8(text)));
}

}  // namespace mayfly
