#include "model/spec/image_source.h"

#include <algorithm>

#include "os/text.h"

namespace mayfly {
namespace {

constexpr size_t max_reference_size = 1024;

bool has_only(std::string_view text, std::string_view signs) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           signs.find(c) != std::string_view::npos;
  });
}

std::optional<ImageSource> parse_reference(std::string_view text) {
  const auto [named, digest] = cut(text, '@');
  // A colon before the last slash is a port's.
  const size_t colon = named.find(':', named.rfind('/') + 1);
  const std::string_view repository = named.substr(0, colon);
  const std::string_view tag = colon == std::string_view::npos ? "" : named.substr(colon + 1);
  const bool is_sound = text.size() <= max_reference_size && !repository.empty() &&
                        has_only(repository.substr(0, 1), "[") && has_only(repository, "._-/:[]") &&
                        has_only(tag, "._-") && repository.find(":/") == std::string_view::npos &&
                        repository.find(":.") == std::string_view::npos &&
                        !repository.ends_with('/') && !named.ends_with(':') &&
                        (named == text || is_image_digest(digest));
  if (!is_sound) return std::nullopt;
  return ImageSource{ImageSource::Kind::registry, std::string(repository), std::string(tag),
                     std::string(digest)};
}

}  // namespace

std::optional<ImageSource> parse_image_source(std::string_view text) {
  const auto [scheme, rest] = cut(text, ':');
  if (scheme != "oci" && scheme != "docker-archive") {
    constexpr std::string_view prefix = "docker://";
    return parse_reference(text.starts_with(prefix) ? text.substr(prefix.size()) : text);
  }
  const auto [path, tag] = cut(rest, ':');
  if (path.empty()) return std::nullopt;
  return ImageSource{scheme == "oci" ? ImageSource::Kind::layout : ImageSource::Kind::archive,
                     std::string(path), std::string(tag)};
}

std::string to_string(const ImageSource& source) {
  std::string text = source.kind == ImageSource::Kind::layout    ? "oci:"
                     : source.kind == ImageSource::Kind::archive ? "docker-archive:"
                                                                 : "docker://";
  text += source.where;
  if (!source.tag.empty()) text += ":" + source.tag;
  if (!source.digest.empty()) text += "@" + source.digest;
  return text;
}

bool is_image_digest(std::string_view text) {
  const auto [method, digits] = cut(text, ':');
  return method == "sha256" && digits.size() == 64 &&
         digits.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace mayfly
