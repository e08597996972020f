#include "model/spec/image_codec.h"

#include "os/path.h"

namespace mayfly::spec {
namespace {

Result<std::optional<ImageSource>> read_image_source(const Input& input) {
  const std::string written(trim(TRY(text().read(input))));
  if (written.empty()) return std::optional<ImageSource>();
  std::optional<ImageSource> source = parse_image_source(written);
  if (!source || (source->kind == ImageSource::Kind::registry && written.ends_with(".tar"))) {
    return input.invalid("oci:PATH[:TAG], docker-archive:PATH[:NAME:TAG] or a registry's reference",
                         "A reference is [HOST/]NAME[:TAG][@sha256:DIGEST].");
  }
  if (source->kind == ImageSource::Kind::registry) return source;
  std::string& path = source->where;
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, input.source.home);
  path = os::absolute(path, input.source.directory);
  return source;
}

}  // namespace

Codec<std::optional<ImageSource>> image_source() {
  return {read_image_source, [](const std::optional<ImageSource>& source, toml::array& out) {
            if (source) out.push_back(valid_utf8(to_string(*source)));
          }};
}

}  // namespace mayfly::spec
