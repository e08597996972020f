#include "model/json_parsing.h"

#include <map>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

namespace mayfly {
namespace {

class JsonBuilder final : public nlohmann::json_sax<Json> {
 public:
  JsonBuilder(Json& root, size_t max_depth) : root_(root), max_depth_(max_depth) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_array(size_t /*size*/) override { return begin_container(); }
  bool end_array() override { return add(end_container().values); }

  bool start_object(size_t /*size*/) override { return begin_container(); }
  bool key(std::string& name) override {
    Container& object = open_.back();
    object.next = object.places.try_emplace(std::move(name), object.values.size()).first->second;
    return true;
  }
  bool end_object() override {
    Container object = end_container();
    std::vector<const std::string*> names(object.places.size());
    for (const auto& [name, place] : object.places) names[place] = &name;
    // An ordered object is a vector, and adding to it as one searches nothing.
    Json::object_t members;
    members.reserve(names.size());
    for (size_t place = 0; place < names.size(); ++place) {
      members.emplace_back(*names[place], std::move(object.values[place]));
    }
    return add(std::move(members));
  }

  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Container {
    Json::array_t values;
    std::map<std::string, size_t> places;  // Of an object's values, by name.
    size_t next = 0;                       // The place of the next value.
  };

  bool begin_container() {
    open_.emplace_back();
    return open_.size() <= max_depth_ + 1;
  }

  Container end_container() {
    Container ended = std::move(open_.back());
    open_.pop_back();
    return ended;
  }

  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
      return true;
    }
    Container& parent = open_.back();
    if (parent.next == parent.values.size()) parent.values.emplace_back();
    parent.values[parent.next] = std::move(value);
    parent.next = parent.values.size();
    return open_.size() <= max_depth_;
  }

  Json& root_;
  size_t max_depth_;
  std::vector<Container> open_;
};

}  // namespace

Json parse_json(std::string_view text, size_t max_depth) {
  Json root;
  JsonBuilder builder(root, max_depth);
  if (!Json::sax_parse(text, &builder)) root = Json(Json::value_t::discarded);
  return root;
}

}  // namespace mayfly
