#include <vector>

#include <gtest/gtest.h>

#include "model/network/apt_mirrors.h"
#include "model/spec/image_source.h"

namespace mayfly {
namespace {

TEST(ImageSource, HasThreeForms) {
  using Kind = ImageSource::Kind;
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::vector<std::pair<std::string, ImageSource>> cases{
      {"oci:./my images", {Kind::layout, "./my images"}},
      {"oci:/dev:1.0", {Kind::layout, "/dev", "1.0"}},
      {"docker-archive:a.tar:team/dev:1", {Kind::archive, "a.tar", "team/dev:1"}},
      {"dev", {Kind::registry, "dev"}},
      {"dev:12", {Kind::registry, "dev", "12"}},
      {"docker://images.test:5000/dev", {Kind::registry, "images.test:5000/dev"}},
      {"images.test:5000/a/dev:1@" + digest,
       {Kind::registry, "images.test:5000/a/dev", "1", digest}},
  };
  for (const auto& [text, source] : cases) {
    EXPECT_EQ(parse_image_source(text), source) << text;
    EXPECT_EQ(parse_image_source(to_string(source)), source) << text;
  }
}

TEST(ImageSource, RefusesAllElse) {
  for (const char* text : {"", "oci:", "./dev", "/dev", "-dev", "a b", "dev:", "dev@", "dev/",
                           "dev@sha256:abc", "dev@sha256:../..", "https://images.test/dev",
                           "dir:/dev", "oci-archive:./dev", "docker-daemon:dev:1"}) {
    EXPECT_EQ(parse_image_source(text), std::nullopt) << text;
  }
}

TEST(AptMirrors, ReplaceOnlyTheServersOfTheSameArchive) {
  const std::string users =
      "https://vendor.test/linux/debian/ stable\n"
      "https://me:word@mirror.test/pub/debian/ main\n"
      "http://second.test/debian/ main\n"
      "http://mirror.test:81/debian-security/ main\n";
  const std::vector<std::pair<const char*, const char*>> cases{
      {"deb http://maker.test/debian one main\n", "deb https://mirror.test/pub/debian one main\n"},
      {"URIs:\thttp://maker.test/debian-security/\nSuites: one-security",
       "URIs:\thttp://mirror.test:81/debian-security\nSuites: one-security"},
      {"deb http://second.test/debian one main", "deb http://second.test/debian one main"},
      {"deb http://maker.test/ubuntu two main", "deb http://maker.test/ubuntu two main"},
      {"deb [trusted=yes] file:/debian ./\n\n", "deb [trusted=yes] file:/debian ./\n\n"},
  };
  for (const auto& [list, mirrored] : cases) EXPECT_EQ(with_apt_mirrors(list, users), mirrored);
}

}  // namespace
}  // namespace mayfly
