#include "gateway/llm/provider_web.h"

#include <gmock/gmock.h>

namespace mayfly::gateway {
namespace {

using ::testing::HasSubstr;

std::string web_use_in(std::string_view body, const Head& head = {"POST", "a.test", "/v1/x"}) {
  return find_provider_web_use(head, body).value_or("");
}

void expect_causes(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [body, cause] : cases) EXPECT_THAT(web_use_in(body), HasSubstr(cause)) << body;
}

TEST(ProviderWeb, ToolsThatTheClientRunsPass) {
  for (const char* body : {
           "",
           R"({"tools":[{"name":"web_search","input_schema":{"type":"object"}}]})",
           R"({"tools":[{"type":"bash_20250124","name":"bash"},{"type":"memory_20250818"}]})",
           R"({"tools":[{"type":"function","function":{"name":"mcp","parameters":{}}}]})",
           R"({"tools":[{"type":"namespace","name":"n","tools":[{"type":"custom"}]}]})",
           R"({"tools":[{"type":"shell","environment":{"type":"local"}}]})",
           R"({"tools":[{"type":"tool_search","execution":"client"}]})",
           R"({"input":[{"type":"additional_tools","tools":[{"type":"function"}]}]})",
           R"({"tools":[{"function_declarations":[{"name":"googleSearch"}]}]})",
           R"({"tools":null,"mcp_servers":[],"web_search_options":null,"prompt":"Hello"})",
           R"({"requests":[{"custom_id":"a","params":{"model":"m"}}]})",
           R"({"model":"NousResearch/Hermes"})",
       }) {
    EXPECT_EQ(web_use_in(body), "") << body;
  }
}

TEST(ProviderWeb, AUrlThatIsOnlyTextPasses) {
  for (
      const char* body : {
          R"({"messages":[{"content":"https://a.test"},{"content":[{"text":"https://a.test"}]}]})",
          R"({"messages":[{"content":[{"type":"tool_use","input":{"url":"https://a.test",
               "source":{"type":"url"},"tools":[1],"A":1,"a":2}}]}]})",
          R"({"tools":[{"input_schema":{"properties":{"image_url":{"type":"web_search"}}}}]})",
          R"({"input":[{"type":"function_call","arguments":"{\"file_url\":\"https://a.test\"}"}]})",
          R"({"contents":[{"parts":[{"functionCall":{"args":{"fileUri":"https://a.test"}}},
               {"functionResponse":{"response":{"url":"https://a.test"}}}]}]})",
          R"({"messages":[{"content":[{"source":{"type":"text","data":"https://a.test"}}]}]})",
          R"({"messages":[{"content":[{"source":{"type":"base64","data":"AA=="}}]}]})",
          R"({"messages":[{"content":[{"image_url":{"url":"data:image/png;base64,AA=="}}]}]})",
          R"({"messages":[{"content":"cut within a pair \ud83d"}]})",
      }) {
    EXPECT_EQ(web_use_in(body), "") << body;
  }
}

TEST(ProviderWeb, HostedAndUnknownToolsAreFound) {
  expect_causes({
      {R"({"tools":[{"name":"x"},{"type":"web_search_20250305"}]})", "web_search_20250305"},
      {R"({"tools":[{"type":"web\u005ffetch_20250910"}]})", "web_fetch_20250910"},
      {R"({"tools":[{"type":"not_invented_yet"}]})", "not_invented_yet"},
      {R"({"tools":[{"type":"bash_code_execution_20250825"}]})", "bash_code"},
      {R"({"tools":[{"type":["function"]}]})", "the tool"},
      {R"({"tools":["web_search"]})", "not an object"},
      {R"({"tools":[{"type":"shell"}]})", "shell"},
      {R"({"tools":[{"type":"shell","environment":{"type":"container_auto"}}]})", "shell"},
      {R"({"tools":[{"type":"tool_search","EXECUTION":"client"}]})", "tool_search"},
      {R"({"tools":[{"type":"namespace","tools":[{"type":"image_generation"}]}]})", "image_gen"},
      {R"({"input":[{"type":"additional_tools","tools":[{"type":"mcp"}]}]})", "mcp"},
      {R"({"input":[{"type":"mcp_approval_response"}]})", "mcp_approval_response"},
      {R"({"tools":[{"functionDeclarations":[],"googleSearch":{}}]})", "googleSearch"},
      {R"({"generateContentRequest":{"tools":{"url_context":{}}}})", "url_context"},
      {R"({"requests":[{"params":{"mcp_servers":[{}]}}]})", "mcp_servers"},
  });
}

TEST(ProviderWeb, FieldsModelsAndUrlSourcesAreFound) {
  expect_causes({
      {R"({"web_search_options":{}})", "web_search_options"},
      {R"({"container":"c"})", "container"},
      {R"({"not_invented_yet":1})", "not_invented_yet"},
      {R"({"prompt":{"id":"stored"}})", "prompt"},
      {R"({"cachedContent":"c"})", "cachedContent"},
      {R"({"input_file_id":"f"})", "input_file_id"},
      {R"({"model":"gpt-4o-search-preview"})", "search model"},
      {R"({"model":"o3-deep-research"})", "search model"},
      {R"({"fallbacks":[{"model":"a/b:online"}]})", "search model"},
      {R"({"messages":[{"content":[{"type":"tool_result","content":[
           {"source":{"type":"url","url":"https://a.test"}}]}]}]})",
       "source type"},
      {R"({"messages":[{"content":[{"image_url":{"url":"//a.test"}}]}]})", "URL"},
      {R"({"messages":[{"content":[{"file":{"file_data":"https://a.test"}}]}]})", "URL"},
      {R"({"input":[{"output":[{"type":"input_image","image_url":"https://a.test"}]}]})", "URL"},
      {R"({"type":null,"input":[{"content":[{"file_url":"https://a.test"}]}]})", "URL"},
      {R"({"contents":[{"parts":[{"functionResponse":{"parts":[{"file_data":{"file_uri":"gs://a"}}]}}]}]})",
       "URL"},
  });
}

TEST(ProviderWeb, WhatCouldBeReadInTwoWaysIsFound) {
  expect_causes({
      {"\x28\xb5\x2f\xfd", "not JSON"},
      {R"({} {"tools":[{"type":"mcp"}]})", "not JSON"},
      {R"({"tools":[{"type":"mcp","type":"function"}]})", "repeats a key"},
      {R"({"input":)" + std::string(600, '[') + std::string(600, ']') + "}", "too many values"},
      {R"([{"tools":[]}])", "not an object"},
      {R"({"Tools":[{"type":"mcp"}]})", "mcp"},
      {R"({"tools":[{"TYPE":"anything"}]})", "ambiguous"},
      {R"({"tools":[],"Tools":[]})", "ambiguous"},
      {R"({"input":[{"tool\u017f":[{"type":"anything"}]}]})", "ambiguous"},
  });
}

TEST(ProviderWeb, TheHeadCountsToo) {
  const auto use_at = [](const std::string& target) {
    return web_use_in("{}", {"POST", "", target});
  };
  EXPECT_EQ(use_at("/search/v1beta/models/m:streamGenerateContent?alt=sse"), "");
  EXPECT_THAT(use_at("/v1beta/models/m-%73earch:generateContent"), HasSubstr("search model"));
  EXPECT_THAT(use_at("/v1/messages?beta=true&tools=x"), HasSubstr("query parameter"));
  EXPECT_THAT(web_use_in("{}", {.fields = {{"Content-Encoding", "identity, br"}}}),
              HasSubstr("\"br\""));
}

}  // namespace
}  // namespace mayfly::gateway
