#include "llm/metering.h"

#include <algorithm>

#include <fmt/core.h>

namespace mayfly::llm {
namespace {

bool name_matches(std::string_view pattern, std::string_view name) {
  const size_t first = pattern.find('*');
  if (first == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, first))) return false;
  name.remove_prefix(first);
  const size_t last = pattern.rfind('*');
  for (const std::string_view piece : split(pattern.substr(first, last - first), '*')) {
    const size_t at = name.find(piece);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + piece.size());
  }
  return name.ends_with(pattern.substr(last + 1));
}

// What the agent will call the spec's model in its requests; empty if that cannot be told. A name
// without a version, such as "sonnet", is the agent's own. So are the provider in "openai/gpt-5"
// and the option in "claude-sonnet-4-5[1m]".
std::string_view name_in_requests(std::string_view model) {
  model = cut(model, '[').first;
  if (model.find_first_of("0123456789") == std::string_view::npos) return {};
  return model.substr(model.find('/') + 1);
}

}  // namespace

std::optional<Budget> first_metered_budget(const BudgetSpec& limits) {
  for (const Budget budget : metered_budgets) {
    if (budget_status(budget, limits, {}).limit) return budget;
  }
  return std::nullopt;
}

const Price* price_for(const Prices& prices, std::string_view model) {
  const Price* best = nullptr;
  std::pair<ptrdiff_t, ptrdiff_t> best_rank;
  for (const auto& [pattern, price] : prices) {
    const ptrdiff_t stars = std::ranges::count(pattern, '*');
    const std::pair rank(std::ssize(pattern) - stars, -stars);
    if (!name_matches(pattern, model) || (best != nullptr && rank <= best_rank)) continue;
    best = &price;
    best_rank = rank;
  }
  return best;
}

double cost_of(const Tokens& tokens, const Price& price) {
  const auto at = [](uint64_t count, double each) { return static_cast<double>(count) * each; };
  return (at(tokens.input, price.input) + at(tokens.output, price.output) +
          at(tokens.cached, price.cached.value_or(price.input)) +
          at(tokens.cache_write, price.cache_write.value_or(price.input))) /
         1e6;
}

CallDecision decide_call(std::span<const BudgetStatus> statuses, const ReservedUsage& reserved) {
  CallDecision decision;
  for (const auto& [budget, used, limit] : statuses) {
    if (!limit) continue;
    const bool is_seen_afterwards = budget == Budget::steps || budget == Budget::errors;
    // A sum of prices may fall short of a limit by its rounding alone.
    const double reach = budget == Budget::cost ? *limit * (1 - 1e-9) : *limit;
    if (is_seen_afterwards ? used > reach : used >= reach) {
      return {CallDecision::Kind::refuse, budget};
    }
    if ((budget == Budget::tokens && used + reserved.tokens >= reach) ||
        (budget == Budget::cost && used + reserved.cost >= reach)) {
      decision = {CallDecision::Kind::wait, budget};
    }
  }
  return decision;
}

Error missing_price(std::string_view model) {
  const std::string name = printable(model);
  return refuse(ErrorCode::budget_no_price,
                fmt::format("there is a cost budget, and no price for {}",
                            name.empty() ? "the model" : "the model " + name),
                fmt::format("Add [prices.\"{}\"] to your config.toml, or to the spec of a new "
                            "task, with input and "
                            "output, each for a million tokens. Or limit tokens instead.",
                            name.empty() ? "*" : name))
      .value();
}

Result<> admit_metering(const Spec& spec, const AllowRules& rules) {
  BudgetSpec limits = spec.budget;
  if (spec.agent.is_driven) limits.steps = limits.errors = std::nullopt;  // Its commands are those.
  const std::optional<Budget> budget = first_metered_budget(limits);
  if (budget && std::ranges::none_of(rules, is_metered)) {
    return refuse(
        ErrorCode::budget_unmetered,
        fmt::format("budget.{} is set, and there is no model whose calls could be metered",
                    to_name(*budget)),
        "Use --agent, or give the rule for the model's host model = \"anthropic\", "
        "\"openai\" or \"gemini\". Or leave the budget out.");
  }
  if (!spec.budget.cost) return {};
  const std::string_view model = name_in_requests(spec.agent.model);
  const bool may_have_price = model.empty()
                                  ? !spec.prices.empty()
                                  : price_for(spec.prices, model) != nullptr ||
                                        price_for(spec.prices, spec.agent.model) != nullptr;
  if (!may_have_price) return Failure(missing_price(model));
  return {};
}

}  // namespace mayfly::llm
