#include "gateway/llm/json_reading.h"

#include <algorithm>

#include "os/text.h"

namespace mayfly::gateway {
namespace {

class BoundedBuilder final : public nlohmann::json_sax<Document> {
 public:
  BoundedBuilder(Document& root, RepeatedKeys repeated) : root_(root), repeated_(repeated) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_object(size_t /*size*/) override { return open(Document::object()); }
  bool start_array(size_t /*size*/) override { return open(Document::array()); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(std::string& name) override {
    key_ = std::move(name);
    const bool may_repeat = open_.size() > 1 && repeated_ == RepeatedKeys::refused_outermost;
    return may_repeat || !open_.back()->contains(key_);
  }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const Document::exception& /*error*/) override {
    return false;
  }

 private:
  static constexpr size_t max_levels = 512;
  static constexpr size_t max_values = 1'000'000;

  bool add(Document value) {
    if (open_.empty()) {
      last_ = &root_;
    } else {
      Document& parent = *open_.back();
      last_ = parent.is_array() ? &parent.emplace_back() : &parent[key_];
    }
    *last_ = std::move(value);
    return ++values_ <= max_values;
  }

  bool open(Document container) {
    if (!add(std::move(container))) return false;
    open_.push_back(last_);
    return open_.size() <= max_levels;
  }

  Document& root_;
  RepeatedKeys repeated_;
  std::vector<Document*> open_;
  Document* last_ = nullptr;
  std::string key_;
  size_t values_ = 0;
};

}  // namespace

Document parse_document(std::string_view text, RepeatedKeys repeated) {
  Document root;
  BoundedBuilder builder(root, repeated);
  // The library takes a zero byte for the end, and would not look at what follows.
  if (text.find('\0') != std::string_view::npos || !Document::sax_parse(text, &builder)) return {};
  return root;
}

const Document& member_of(const Document& object, std::string_view key) {
  static const Document nothing;
  const auto found = object.find(key);
  return found == object.end() ? nothing : *found;
}

const Document::array_t& items_in(const Document& array) {
  static const Document::array_t nothing;
  return array.is_array() ? array.get_ref<const Document::array_t&>() : nothing;
}

std::string_view text_in(const Document& object, std::string_view key) {
  const Document& value = member_of(object, key);
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view();
}

uint64_t count_in(const Document& object, std::string_view key) {
  const Document& value = member_of(object, key);
  return value.is_number() ? static_cast<uint64_t>(std::clamp(value.get<double>(), 0.0, 1e12)) : 0;
}

const Document& gemini_member(const Document& object, std::string_view camel_case) {
  if (const Document& value = member_of(object, camel_case); !value.is_null()) return value;
  std::string snake_case;
  for (const char c : camel_case) {
    if (c >= 'A' && c <= 'Z') snake_case += '_';
    snake_case += c;
  }
  return member_of(object, to_lower(snake_case));
}

std::string json_quoted(std::string_view text) {
  return Document(valid_utf8(text)).dump(-1, ' ', false, Document::error_handler_t::replace);
}

std::vector<std::string_view> written_items(std::string_view container) {
  std::vector<std::string_view> items;
  size_t depth = 0;
  size_t start = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < container.size(); ++at) {
    const char c = container[at];
    if (is_in_string) {
      at += c == '\\' ? 1 : 0;
      is_in_string = c != '"';
    } else if (c == '"') {
      is_in_string = true;
    } else if (c == '[' || c == '{') {
      if (++depth == 1) start = at + 1;
    } else if (c == ']' || c == '}' ? depth-- == 1 : c == ',' && depth == 1) {
      const std::string_view item = trim(container.substr(start, at - start));
      if (!item.empty()) items.push_back(item);
      start = at + 1;
    }
  }
  return items;
}

std::string_view written_member(std::string_view object, std::string_view key) {
  const std::string name = json_quoted(key);
  for (const std::string_view item : written_items(object)) {
    if (item.starts_with(name)) return trim(cut(item.substr(name.size()), ':').second);
  }
  return {};
}

}  // namespace mayfly::gateway
