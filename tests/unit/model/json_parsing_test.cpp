#include "model/json_parsing.h"

#include <string>

#include <nlohmann/json.hpp>

#include "support/testing.h"

namespace mayfly {
namespace {

TEST(JsonParsing, GivesWhatTheLibraryGives) {
  for (const char* text :
       {"null", "-1", "18446744073709551615", "1.5", R"("a\u00e9")", "[]", "{}", "[[],{},[1,true]]",
        R"({"z":1,"a":{"z":[2,{}],"":null}})", R"({"a":1,"b":2,"a":{"c":3},"d":4})"}) {
    EXPECT_EQ(parse_json(text, 8).dump(), Json::parse(text).dump());
  }
}

TEST(JsonParsing, DiscardsWhatIsNotJson) {
  for (const char* text : {"", "[", "[1,]", R"({"a"})", "1 2", "{} x"}) {
    EXPECT_TRUE(parse_json(text, 8).is_discarded()) << text;
  }
}

TEST(JsonParsing, DiscardsWhatIsTooDeep) {
  EXPECT_FALSE(parse_json(R"([{"a":1}])", 2).is_discarded());
  EXPECT_TRUE(parse_json(R"([{"a":[1]}])", 2).is_discarded());
  EXPECT_TRUE(parse_json(std::string(1'000'000, '['), 2).is_discarded());
}

}  // namespace
}  // namespace mayfly
