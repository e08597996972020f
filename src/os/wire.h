// The binary encoding of Mayfly's messages and of some stored files. The reader may face a
// compromised peer, so every length is checked.
//
// A struct takes part by listing its members:
//
//   void fields(auto& visit) { visit(host, port); }
//
// Numbers are little-endian. A string, vector or map is a 32-bit count and its items; an optional
// is a flag and its value; a variant is an 8-bit index and its value. An enum is its underlying
// number, and the reader refuses one that is out of range if the enum has a names_of().
//
// Versions. These rules never change, and the bytes do not describe themselves: adding, removing or
// reordering a field, an enumerator or a variant's alternative makes a new format. That is free
// between processes that one executable has started. Whatever is stored, or can reach another build
// of Mayfly, carries a version that must be raised with each such change. A file gets one from
// encode_file(), and a connection from its first message.

#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace mayfly::os {

static_assert(std::endian::native == std::endian::little,
              "numbers are copied as they lie in memory, and the encoding is little-endian");

template <class T>
concept WireScalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class WireWriter {
 public:
  static constexpr bool is_reader = false;

  void operator()(const auto&... values) { (put(values), ...); }
  std::string take() { return std::move(bytes_); }

 private:
  void put(const WireScalar auto& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put(static_cast<uint32_t>(text.size()));
    bytes_ += text;
  }
  template <class R, class P>
  void put(const std::chrono::duration<R, P>& value) {
    put(value.count());
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(static_cast<uint32_t>(items.size()));
    for (const T& item : items) put(item);
  }
  template <class K, class V, class C>
  void put(const std::map<K, V, C>& items) {
    put(static_cast<uint32_t>(items.size()));
    for (const auto& [key, value] : items) (*this)(key, value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class... T>
  void put(const std::variant<T...>& value) {
    put(static_cast<uint8_t>(value.index()));
    std::visit(*this, value);
  }
  template <class T>
    requires std::is_class_v<T>
  void put(const T& value) {
    // One fields() serves both directions; this visitor only reads.
    if constexpr (!std::is_empty_v<T>) const_cast<T&>(value).fields(*this);
  }

  std::string bytes_;
};

class WireReader {
 public:
  static constexpr bool is_reader = true;

  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (get(values), ...); }
  bool read_exactly_all() const { return ok_ && rest_.empty(); }

 private:
  std::string_view take(size_t size) {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  void get(bool& value) { value = next<uint8_t>() != 0; }
  void get(WireScalar auto& value) {
    const std::string_view bytes = take(sizeof value);
    if (ok_) std::memcpy(&value, bytes.data(), bytes.size());
    if constexpr (requires { names_of(value); }) {
      ok_ = ok_ && static_cast<size_t>(value) < names_of(value).size();
    }
  }
  void get(std::string& text) { text = take(next<uint32_t>()); }
  template <class R, class P>
  void get(std::chrono::duration<R, P>& value) {
    value = std::chrono::duration<R, P>(next<R>());
  }
  template <class T>
  void get(std::vector<T>& items) {
    static_assert(!std::is_empty_v<T>, "a count must be backed by bytes");
    items.clear();
    for (auto left = next<uint32_t>(); left > 0 && ok_; --left) items.push_back(next<T>());
  }
  template <class K, class V, class C>
  void get(std::map<K, V, C>& items) {
    items.clear();
    for (auto left = next<uint32_t>(); left > 0 && ok_; --left) get(items[next<K>()]);
  }
  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (next<bool>()) value = next<T>();
  }
  template <class... T>
  void get(std::variant<T...>& value) {
    const size_t index = next<uint8_t>();
    ok_ = ok_ && index < sizeof...(T);
    size_t candidate = 0;
    ((candidate++ == index ? get(value.template emplace<T>()) : void()), ...);
  }
  template <class T>
    requires std::is_class_v<T>
  void get(T& value) {
    if constexpr (!std::is_empty_v<T>) value.fields(*this);
  }

  std::string_view rest_;
  bool ok_ = true;
};

std::string encode(const auto& value) {
  WireWriter writer;
  writer(value);
  return writer.take();
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
  std::optional<T> value(std::in_place);
  WireReader reader(bytes);
  reader(*value);
  if (!reader.read_exactly_all()) value.reset();
  return value;
}

// A file that holds one value starts with the line "mayfly <name> <version>".
struct FileFormat {
  static constexpr std::string_view magic = "mayfly ";

  std::string_view name;
  int version = 1;

  std::string heading() const {
    return std::string(magic).append(name) + ' ' + std::to_string(version) + '\n';
  }
};

std::string encode_file(const FileFormat& format, const auto& value) {
  return format.heading() + encode(value);
}

// Refuses another format or version. A file without a heading is version 1: existing stores have
// such files, and none can start with the magic, which as a count would be over a billion.
template <class T>
std::optional<T> decode_file(const FileFormat& format, std::string_view bytes) {
  const std::string heading = format.heading();
  if (bytes.starts_with(heading)) return decode<T>(bytes.substr(heading.size()));
  if (format.version != 1 || bytes.starts_with(FileFormat::magic)) return std::nullopt;
  return decode<T>(bytes);
}

}  // namespace mayfly::os
