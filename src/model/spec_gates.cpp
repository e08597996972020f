#include "model/spec_gates.h"

#include "os/digest.h"

namespace mayfly::spec {
namespace {

Codec<std::string> fingerprint() {
  return {[](const Input& input) -> Result<std::string> {
            std::string digits = to_lower(TRY(text().read(input)));
            if (digits.size() == fingerprint_size && os::from_hex(digits)) return digits;
            // Not invalid(), which would repeat a secret that was pasted here.
            return input.error("spec.invalid", input.key + " must be 16 hexadecimal digits",
                               "Copy it from the finding. It is not the secret itself.");
          },
          text().write};
}

const Keys<Excuse>& excuse_keys() {
  static const Keys<Excuse> keys({
      key<Excuse>("rule", MEMBER(rule), label()),
      key<Excuse>("path", MEMBER(path), Codec<std::string>{glob().read, text().write}),
      key<Excuse>("fingerprint", MEMBER(fingerprint), fingerprint()),
  });
  return keys;
}

Codec<Excuse> excuse() {
  return {[](const Input& input) -> Result<Excuse> {
            Excuse read;
            if (input.node.is_table()) TRY(excuse_keys().read(read, input));
            if (!read.fingerprint.empty() || (!read.rule.empty() && !read.path.empty()))
              return read;
            return input.error(
                "spec.invalid", "an excuse needs a rule and a path, or a fingerprint",
                R"(For example excuse = [{ rule = "private-key", path = "/tests/keys/" }].)");
          },
          [](const Excuse& value, toml::array& out) { out.push_back(excuse_keys().write(value)); }};
}

// As the ending of a name: "md", ".md" and "*.md" are one.
Codec<std::string> artifact_type() {
  return {[](const Input& input) -> Result<std::string> {
            std::string type = to_lower(TRY(text().read(input)));
            type.erase(0, type.find_first_not_of("*."));
            if (!type.empty() && type.find_first_of("/*?, ") == std::string::npos) return type;
            return input.invalid("the ending of a file's name", R"(For example "md" or "png".)");
          },
          text().write};
}

}  // namespace

std::vector<Key<Spec>> gates_keys() {
  return {
      key<Spec>("artifacts.types", MEMBER(artifacts.types), list_of(artifact_type())),
      key<Spec>("gates.excuse", MEMBER(gates.excuse), list_of(excuse())),
      key<Spec>("gates.yara", MEMBER(gates.yara), list_of(host_path())),
      key<Spec>("gates.clamav", MEMBER(gates.clamav), list_of(host_path())),
      key<Spec>("gates.timeout", MEMBER(gates.timeout), duration()),
  };
}

}  // namespace mayfly::spec
