// Reads an optimiser's formula, and finds out what kind it is.
#include "models/update/optimiser.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "models/catalog/formulas.hpp"
#include "text/spelling.hpp"

namespace learnsweep {
namespace {

using formula::Graph;
using formula::Id;
using formula::Op;

constexpr std::size_t kFirstInput = 2;
constexpr std::array<std::string_view, 4> kOptimiserVariables{"t", "alpha", "w", "g"};

bool has_inputs(const Graph& graph, Id id) {
  return (graph[id].variables >> kFirstInput).any();
}

/// An optimiser as typed. Its variables are t, alpha, the memories, w and g.
struct TypedOptimiser {
  Graph graph;
  std::vector<Id> results;
  std::vector<std::string> memories;
};

std::vector<std::string> memories_of(const formula::Formula& parsed) {
  std::vector<std::string> memories;
  for (const auto& [name, value, at, is_memory] : parsed.definitions) {
    if (std::ranges::count(kOptimiserVariables, name) > 0)
      throw formula::Mistake(at, name + " already has a meaning", "Choose another name.");
    if (is_memory) memories.push_back(name);
    if (memories.size() > kMaxMemories) {
      throw formula::Mistake(at, fmt::format("it has over {} memories, the limit", kMaxMemories),
                             "A definition is a memory if its old value is used.");
    }
  }
  return memories;
}

TypedOptimiser lower_optimiser(Keys& keys, const std::string& text) {
  formula::Formula parsed = formula::parse(text);
  parsed.find_memories();
  TypedOptimiser typed{.memories = memories_of(parsed)};
  std::vector<std::string_view> variables(kOptimiserVariables.begin(), kOptimiserVariables.end());
  variables.insert(variables.begin() + kFirstInput, typed.memories.begin(), typed.memories.end());
  // Unlike other keys, these need not be set for a formula to name them.
  for (const formula::Syntax* name : parsed.free_names()) {
    if (name->text == "momentum" || name->text == "adam_beta2" || name->text == "adam_epsilon")
      keys.number(name->text);
  }
  const VariablesAndKeys names{keys, variables, typed.graph};
  formula::Context context{std::cref(names)};
  context.defined = [&](const formula::Formula::Definition& definition, Id value) {
    if (definition.is_memory) typed.results.push_back(value);
  };
  const Id value = formula::lower(parsed, typed.graph, context);
  typed.results.push_back(value);
  return typed;
}

/// Which memories can affect the value. One that is only multiplied by 0 cannot.
std::vector<bool> live_memories(const TypedOptimiser& typed) {
  const Graph& graph = typed.graph;
  std::vector<bool> is_live(typed.memories.size());
  std::vector<Id> roots{typed.results.back()};
  const auto note = [&](Id id) {
    if (graph[id].op != Op::variable || graph[id].value < kFirstInput) return;
    const auto memory = static_cast<std::size_t>(graph[id].value) - kFirstInput;
    if (memory >= is_live.size() || is_live[memory]) return;
    is_live[memory] = true;
    roots.push_back(typed.results[memory]);
  };
  while (!roots.empty()) {
    const Id root = roots.back();
    roots.pop_back();
    note(root);
    for (const Id id : graph.needed(root)) {
      const auto& [op, in, value, variables] = graph[id];
      const bool vanishes = op == Op::multiply &&
                            (graph.constant_value(in[0]) == 0 || graph.constant_value(in[1]) == 0);
      if (!vanishes) std::ranges::for_each(std::span(in).first(formula::operand_count(op)), note);
    }
  }
  return is_live;
}

TypedOptimiser without_idle_memories(const TypedOptimiser& typed) {
  const std::vector<bool> is_live = live_memories(typed);
  TypedOptimiser kept;
  std::vector<Id> variables;
  for (std::size_t n = 0, next = 0; n < is_live.size() + kOptimiserVariables.size(); ++n) {
    const bool is_idle =
        n >= kFirstInput && n - kFirstInput < is_live.size() && !is_live[n - kFirstInput];
    variables.push_back(is_idle ? kept.graph.constant(0) : kept.graph.variable(next++));
  }
  for (std::size_t n = 0; n < typed.results.size(); ++n) {
    if (n < is_live.size() && !is_live[n]) continue;
    if (n < is_live.size()) kept.memories.push_back(typed.memories[n]);
    kept.results.push_back(kept.graph.copy(typed.graph, typed.results[n],
                                           [&](std::size_t number) { return variables[number]; }));
  }
  return kept;
}

/// The factor of one variable in a step, given those in its operands; `factors` lacks the steps
/// that are not sums of inputs. Empty if this one is not.
std::optional<Id> factor_in(Graph& graph, Id id, std::size_t variable,
                            std::span<const std::optional<Id>> factors) {
  const auto [op, in, value, variables] = graph[id];
  const Id zero = graph.constant(0);
  if (id == zero) return zero;
  if (!has_inputs(graph, id)) return std::nullopt;
  if (op == Op::variable) return graph.constant(variables[variable] ? 1 : 0);
  const std::optional<Id> a = factors[in[0]];
  const std::optional<Id> b = factors[in[1]];
  const std::optional<Id> c = factors[in[2]];
  const bool is_a_fixed = !has_inputs(graph, in[0]);
  const bool is_b_fixed = !has_inputs(graph, in[1]);
  if ((op == Op::add || op == Op::subtract || op == Op::negate) && a && b)
    return graph.apply(op, *a, *b);
  if ((op == Op::multiply || op == Op::divide) && a && is_b_fixed)
    return *a == zero ? zero : graph.apply(op, *a, in[1]);
  if (op == Op::multiply && b && is_a_fixed) return *b == zero ? zero : graph.multiply(in[0], *b);
  if (op == Op::choose && is_a_fixed && b && c)
    return *b == *c ? *b : graph.apply(op, in[0], *b, *c);
  return std::nullopt;
}

/// By rows; empty unless all results are sums of the inputs.
std::vector<Id> linear_factors(Graph& graph, std::span<const Id> results) {
  const std::size_t inputs = results.size() + 1;
  const std::vector<Id> steps = graph.needed(results);
  std::vector<Id> matrix(results.size() * inputs);
  for (std::size_t input = 0; input < inputs; ++input) {
    std::vector<std::optional<Id>> factors(steps.back() + 1);
    for (const Id id : steps) factors[id] = factor_in(graph, id, kFirstInput + input, factors);
    for (std::size_t row = 0; row < results.size(); ++row) {
      const std::optional<Id> factor = factors[results[row]];
      if (!factor) return {};
      matrix[row * inputs + input] = *factor;
    }
  }
  return matrix;
}

/// The program for one weight. What depends on time alone becomes one of its `parameters`.
formula::Program program_for_weights(Graph& graph, std::span<const Id> results,
                                     std::vector<Id>& parameters) {
  const std::size_t inputs = results.size() + 1;
  Graph own;
  std::vector<Id> copies(graph.size());
  const auto copy_of = [&](Id id) {
    if (has_inputs(graph, id)) return copies[id];
    if (const std::optional<double> constant = graph.constant_value(id))
      return own.constant(*constant);
    if (std::ranges::count(parameters, id) == 0) parameters.push_back(id);
    if (inputs + parameters.size() > formula::kMaxVariables)
      throw Refusal("optimiser", "too many of its parts depend on time", "Shorten it.");
    return own.variable(inputs + (std::ranges::find(parameters, id) - parameters.begin()));
  };
  for (const Id id : graph.needed(results)) {
    const auto [op, in, value, variables] = graph[id];
    if (!has_inputs(graph, id)) continue;
    if (op == Op::variable) {
      copies[id] = own.variable(static_cast<std::size_t>(value) - kFirstInput);
    } else if (op == Op::divide && !has_inputs(graph, in[1])) {
      // One division then serves all weights.
      const Id inverse = copy_of(graph.divide(graph.constant(1), in[1]));
      copies[id] = own.multiply(copies[in[0]], inverse);
    } else {
      const std::array operands{copy_of(in[0]), copy_of(in[1]), copy_of(in[2])};
      copies[id] = own.apply(op, operands[0], operands[1], operands[2]);
    }
  }
  std::vector<Id> roots;
  std::ranges::transform(results, std::back_inserter(roots), copy_of);
  return {own, roots};
}

}  // namespace

const std::map<std::string, std::string>& Optimiser::named() {
  static const std::map<std::string, std::string> formulas{
      {"sgd", "mem = momentum*mem + g; mem"},
      {"nesterov", "mem = momentum*mem + g; g + momentum*mem"},
      {"sign", "mem = momentum*mem + g; sign(mem)"},
      {"adam",
       "mem = momentum*mem + (1 - momentum)*g; sq = adam_beta2*sq + (1 - adam_beta2)*g^2; "
       "mem/(1 - momentum^t)/(sqrt(sq/(1 - adam_beta2^t)) + adam_epsilon)"}};
  return formulas;
}

std::shared_ptr<const Optimiser> Optimiser::read(Keys& keys) {
  std::string text = keys.choice("optimiser");
  if (text == "adam") keys.number("momentum", 0.9);
  // A large sweep of plain points is read much faster without parsing.
  if (text == "sgd" && keys.number("momentum") == 0) return nullptr;
  if (const auto found = named().find(text); found != named().end()) text = found->second;
  try {
    TypedOptimiser typed = without_idle_memories(lower_optimiser(keys, text));
    if (typed.results == std::vector{typed.graph.variable(kFirstInput + 1)}) return nullptr;
    return std::make_shared<Optimiser>(std::move(typed.graph), typed.results,
                                       std::move(typed.memories));
  } catch (const formula::Mistake& mistake) {
    throw Refusal("optimiser", mistake.what(), mistake.shown_in(text));
  }
}

Optimiser::Optimiser(Graph graph, std::span<const Id> results,
                     std::vector<std::string> memory_names)
    : memory_names_(std::move(memory_names)) {
  std::vector<Id> timed = linear_factors(graph, results);
  factors_ = timed.size();
  std::vector<Id> parameters;
  program_ = std::make_unique<formula::Program>(program_for_weights(graph, results, parameters));
  timed.insert(timed.end(), parameters.begin(), parameters.end());
  timing_ = std::make_unique<TimeFormulas>(std::move(graph), std::move(timed));
}

Matrix Optimiser::coefficients(double t, double alpha) const {
  const std::vector<double> values = timing_->at(t, alpha);
  Matrix matrix(memories() + 1, memories() + 2);
  for (std::size_t n = 0; n < factors_; ++n)
    matrix(n / matrix.columns(), n % matrix.columns()) = values[n];
  return matrix;
}

}  // namespace learnsweep
