// How the spec's values are read from TOML and written back. For specs and presets alone: it
// brings in toml++.
//
// A Codec handles one kind of value. A Key ties a dotted name to a member and its Codec. A flag's
// value arrives as a string node, so every Codec that a flag reaches accepts a string.

#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include <toml++/toml.h>

#include "model/spec/source.h"
#include "model/spec/spec.h"
#include "os/error.h"

namespace mayfly::spec {

// A value being read, with what a message about it needs.
struct Input {
  const toml::node& node;
  const SpecSource& source;
  std::string key;

  Input element(const toml::node& part) const { return {part, source, key}; }

  // "<file>:<line>: <problem>".
  Failure error(ErrorCode code, std::string_view problem, std::string hint) const;

  // "<file>:<line>: <key> must be <expected>, not <value>".
  Failure invalid(std::string_view expected, std::string hint = {}) const;
};

template <class T>
struct Codec {
  std::function<Result<T>(const Input&)> read;

  // Appends one element, or none for a value that is written by leaving its key out.
  std::function<void(const T&, toml::array&)> write;
};

Codec<bool> boolean();
Codec<int64_t> integer(int64_t least, int64_t most);
Codec<uint64_t> size();
Codec<Duration> duration();
Codec<std::string> text();
Codec<std::string> label();  // Fit for a branch's name.
Codec<std::string> glob();
Codec<std::string> host_path();
Codec<std::string> relative_path();
Codec<std::string> variable_name();
Codec<os::Environment> variables();
Codec<Argv> command();
Codec<HostCommand> host_command();

// The position of the value among `names`.
Result<size_t> read_choice(const Input& input, const Strings& names);

template <NamedEnum E>
Codec<E> choice() {
  return {[](const Input& input) -> Result<E> {
            const auto names = names_of(E{});
            return static_cast<E>(TRY(read_choice(input, Strings(names.begin(), names.end()))));
          },
          [](E value, toml::array& out) { out.push_back(to_name(value)); }};
}

// A list, or one item standing for a list of one.
template <class T>
Codec<std::vector<T>> list_of(const Codec<T>& item) {
  return {[item](const Input& input) -> Result<std::vector<T>> {
            std::vector<T> items;
            if (const toml::array* array = input.node.as_array()) {
              for (const toml::node& node : *array) {
                items.push_back(TRY(item.read(input.element(node))));
              }
            } else {
              items.push_back(TRY(item.read(input)));
            }
            return items;
          },
          [item](const std::vector<T>& items, toml::array& out) {
            toml::array array;
            for (const T& value : items) item.write(value, array);
            out.push_back(std::move(array));
          }};
}

template <class T>
Codec<std::optional<T>> optional(const Codec<T>& inner) {
  return {[inner](const Input& input) -> Result<std::optional<T>> {
            return std::optional(TRY(inner.read(input)));
          },
          [inner](const std::optional<T>& value, toml::array& out) {
            if (value) inner.write(*value, out);
          }};
}

// How a layer's value is merged with that of the layer beneath.
template <class T>
void merge_layer(T& beneath, T value, bool /*is_flag*/) {
  beneath = std::move(value);
}
template <class T>
void merge_layer(std::vector<T>& beneath, std::vector<T> items, bool is_flag) {
  if (!is_flag) beneath.clear();
  for (T& item : items) beneath.push_back(std::move(item));
}
template <class T>
void merge_layer(std::optional<std::vector<T>>& beneath, std::optional<std::vector<T>> items,
                 bool is_flag) {
  if (!beneath) beneath.emplace();
  merge_layer(*beneath, std::move(*items), is_flag);
}
template <class T, class Less>
void merge_layer(std::map<std::string, T, Less>& beneath, std::map<std::string, T, Less> entries,
                 bool /*is_flag*/) {
  entries.merge(beneath);
  beneath = std::move(entries);
}

// A key with its owner's type erased, so that the code which walks tables is compiled once.
struct AnyKey {
  std::string name;
  std::function<Result<>(void* owner, const Input&)> read;
  std::function<void(const void* owner, toml::array&)> write;
};

template <class Owner>
struct Key : AnyKey {};

// `member` is MEMBER(name).
template <class Owner, class T>
Key<Owner> key(std::string name, auto member, const Codec<T>& codec) {
  return {{std::move(name),
           [member, codec](void* owner, const Input& input) -> Result<> {
             merge_layer(member(*static_cast<Owner*>(owner)), TRY(codec.read(input)),
                         input.source.is_flag);
             return {};
           },
           [member, codec](const void* owner, toml::array& out) {
             codec.write(member(*static_cast<const Owner*>(owner)), out);
           }}};
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` follows a dot.
#define MEMBER(name) [](auto& owner) -> auto& { return owner.name; }

class AnyKeys {
 public:
  const AnyKey* find(std::string_view name) const;

 protected:
  explicit AnyKeys(std::vector<AnyKey> keys) : keys_(std::move(keys)) {}

  Result<> read_table(void* owner, const Input& input, const std::string& prefix) const;
  Result<> read_key(void* owner, const Input& input, const std::string& name) const;
  toml::table write_table(const void* owner) const;
  void add_key(const AnyKey& key) { keys_.push_back(key); }

 private:
  Failure unknown(const Input& input, const std::string& name) const;

  std::vector<AnyKey> keys_;
};

// All the keys of a table.
template <class Owner>
class Keys : public AnyKeys {
 public:
  explicit Keys(std::initializer_list<Key<Owner>> keys) : AnyKeys({keys.begin(), keys.end()}) {}

  Keys& add(const std::vector<Key<Owner>>& more) {
    for (const AnyKey& one : more) add_key(one);
    return *this;
  }

  Result<> read(Owner& owner, const Input& table) const { return read_table(&owner, table, ""); }
  Result<> read_one(Owner& owner, const Input& value, const std::string& name) const {
    return read_key(&owner, value, name);
  }
  toml::table write(const Owner& owner) const { return write_table(&owner); }
};

// A whole file, with errors that give its name and the line.
Result<toml::table> parse_toml(std::string_view text, const SpecSource& source);

// The value as one line of JSON.
std::string one_line(const toml::node& node);

}  // namespace mayfly::spec
