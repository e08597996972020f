#include "model/json_value.h"

#include <nlohmann/json.hpp>

#include "os/text.h"

namespace mayfly {
namespace {

void make_valid(Json& value) {
  if (auto* text = value.get_ptr<std::string*>()) {
    *text = valid_utf8(*text);
  } else if (value.is_structured()) {
    for (Json& item : value) make_valid(item);
  }
}

}  // namespace

std::string json_text(Json document) {
  make_valid(document);
  return document.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace mayfly
