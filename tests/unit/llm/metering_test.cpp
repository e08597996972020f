#include "llm/metering.h"

#include "support/testing.h"

namespace mayfly::llm {
namespace {

TEST(Prices, TheMostSpecificPatternWins) {
  const Prices prices{{"*", {1}},     {"gpt-*", {2}},  {"gpt-*-mini*", {3}},
                      {"gpt-5", {4}}, {"gpt-5*", {5}}, {"a*a", {6}}};
  for (const auto& [model, input] : std::map<std::string, double>{{"", 1},
                                                                  {"org/other", 1},
                                                                  {"gpt-4", 2},
                                                                  {"gpt-5-mini", 3},
                                                                  {"gpt-5", 4},
                                                                  {"gpt-5.1", 5},
                                                                  {"a", 1},
                                                                  {"aa", 6}}) {
    EXPECT_EQ(price_for(prices, model)->input, input) << model;
  }
  EXPECT_EQ(price_for({{"gpt-5", {}}}, "gpt-5.1"), nullptr);
}

TEST(Prices, TheCacheCostsAsInputUnlessPriced) {
  const Tokens tokens{1'000'000, 2'000'000, 3'000'000, 4'000'000};
  EXPECT_DOUBLE_EQ(cost_of(tokens, {1, 10}), 28);
  EXPECT_DOUBLE_EQ(cost_of(tokens, {1, 10, 0, 2}), 29);
}

TEST(Calls, AreAdmittedKeptWaitingOrRefused) {
  using enum CallDecision::Kind;
  struct Row {
    BudgetStatus allowance;
    ReservedUsage reserved;
    CallDecision::Kind kind;
  };
  for (const auto& [allowance, reserved, kind] :
       std::vector<Row>{{{Budget::tokens, 99, 100}, {}, admit},
                        {{Budget::tokens, 100, 100}, {}, refuse},
                        {{Budget::tokens, 50, 100}, {49, 1000}, admit},
                        {{Budget::tokens, 50, 100}, {50, 0}, wait},
                        {{Budget::tokens, 1e12}, {1e12, 0}, admit},
                        {{Budget::cost, 0.7 + 0.1, 0.8}, {}, refuse},
                        {{Budget::cost, 0.5, 1}, {0, 0.5}, wait},
                        {{Budget::model_calls, 2, 3}, {1e9, 1e9}, admit},
                        {{Budget::model_calls, 3, 3}, {}, refuse},
                        {{Budget::steps, 3, 3}, {}, admit},
                        {{Budget::steps, 4, 3}, {}, refuse},
                        {{Budget::errors, 3, 3}, {}, admit},
                        {{Budget::errors, 4, 3}, {}, refuse}}) {
    EXPECT_EQ(decide_call({&allowance, 1}, reserved).kind, kind)
        << to_name(allowance.budget) << " " << allowance.used;
  }
  const std::vector<BudgetStatus> both{{Budget::tokens, 50, 100}, {Budget::steps, 4, 3}};
  EXPECT_EQ(decide_call(both, {50, 0}), (CallDecision{refuse, Budget::steps}));
}

TEST(Metering, ACostBudgetNeedsAPriceForAModelThatIsKnown) {
  const AllowRules rules{{.provider = true}};
  Spec spec;
  spec.budget.cost = 5;
  EXPECT_EQ(error_of(admit_metering(spec, rules)).code, ErrorCode::budget_no_price);
  spec.prices["claude-sonnet-4-5"] = {};
  for (const char* model :
       {"", "opus", "claude-sonnet-4-5", "anthropic/claude-sonnet-4-5", "claude-sonnet-4-5[1m]"}) {
    spec.agent.model = model;
    EXPECT_TRUE(admit_metering(spec, rules)) << model;
  }
  EXPECT_EQ(error_of(admit_metering(spec, {{.host = "a.test"}})).code, ErrorCode::budget_unmetered);
  spec.agent.model = "openai/gpt-5";
  EXPECT_EQ(error_of(admit_metering(spec, rules)).message,
            "there is a cost budget, and no price for the model gpt-5");
}

}  // namespace
}  // namespace mayfly::llm
