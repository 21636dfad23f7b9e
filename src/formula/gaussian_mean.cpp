// A formula is multiplied out into terms of few fields each. A term is integrated one field after
// another: by Gauss–Hermite rules where it is a polynomial, and otherwise on panels that end at its
// kinks.
#include "formula/gaussian_mean.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "formula/line_mean.hpp"
#include "formula/partition.hpp"
#include "learnsweep/numerics/special.hpp"
#include "numerics/adaptive.hpp"

namespace learnsweep::formula {
namespace {

constexpr std::size_t kMostProducts = 20'000;
constexpr int kHighestDegree = 60;

/// A sum, with one term for each set of variables.
class Terms {
 public:
  Terms() = default;
  Terms(Graph& graph, Id term) { add(graph, term); }

  void add(Graph& graph, Id term) {
    const auto [place, is_new] = places_.try_emplace(graph[term].variables, list_.size());
    if (is_new) list_.push_back(term);
    if (!is_new) list_[place->second] = graph.add(list_[place->second], term);
  }
  [[nodiscard]] const std::vector<Id>& list() const { return list_; }

 private:
  std::vector<Id> list_;
  std::unordered_map<Variables, std::size_t> places_;
};

std::vector<Id> terms_of(Graph& graph, Id root) {
  if (graph[root].variables.count() <= 2) return {root};
  std::map<Id, Terms> expanded;
  for (const Id id : graph.needed(root)) {
    const Op op = graph[id].op;
    Terms& terms = expanded[id];
    if (graph[id].variables.count() > 1) {
      const std::vector<Id>& left = expanded[graph[id].in[0]].list();
      const std::vector<Id>& right = expanded[graph[id].in[1]].list();
      if (op == Op::add || op == Op::subtract) terms = expanded[graph[id].in[0]];
      if (op == Op::add || op == Op::subtract || op == Op::negate) {
        for (const Id b : right) terms.add(graph, op == Op::add ? b : graph.apply(Op::negate, b));
      } else if ((op == Op::multiply || (op == Op::divide && right.size() == 1)) &&
                 left.size() * right.size() <= kMostProducts) {
        for (const Id a : left) {
          for (const Id b : right) terms.add(graph, graph.apply(op, a, b));
        }
      }
    }
    if (terms.list().empty()) terms.add(graph, id);
  }
  return expanded[root].list();
}

/// A term's variables in the order of integration: those in which it is no polynomial come first.
struct Ordering {
  Ordering(const Graph& graph, Id term, std::size_t fields, bool begins_with_first) {
    for (const bool wants_rough : {true, false}) {
      for (std::size_t n = 0; n < fields; ++n) {
        const bool is_forced = n == 0 && begins_with_first;
        if (!graph[term].variables[n] && !is_forced) continue;
        const bool is_rough = is_forced || graph.degree(term, Variables().set(n)) > kHighestDegree;
        if (is_rough == wants_rough) variables.push_back(n);
      }
      if (wants_rough) rough = variables.size();
    }
  }

  /// Quadrature would take too many nodes.
  [[nodiscard]] bool is_sampled(std::size_t most_nested) const {
    return rough > most_nested || variables.size() > 6;
  }

  std::vector<std::size_t> variables;
  std::size_t rough = 0;
};

class TermIntegral {
 public:
  TermIntegral(const Graph& graph, Id term, std::span<const NormalField> fields, const Label* label,
               WorkBudget* budget)
      : label_(label != nullptr && graph[term].variables[fields.size()] ? label : nullptr),
        ordering_(graph, term, fields.size(), label_ != nullptr),
        origin_(fields.size() + 1),
        partitioner_(graph, term, origin_.size(), Variables().set(), budget) {
    for (const std::size_t n : ordering_.variables) origin_[n] = fields[n].mean;
    for (const Id id : graph.needed(term)) is_kinked_ |= is_sharp(graph[id].op);
    triangulate(fields);
    for (Level& level : levels_) {
      Variables moving;
      for (std::size_t n = 0; n < origin_.size(); ++n) moving[n] = level.direction[n] != 0;
      level.degree = graph.degree(term, moving);
    }
    if (label_ != nullptr && !levels_.empty()) levels_[0].degree = Graph::kNoPolynomial;
  }

  /// Those of the term and of its size.
  Slice mean() {
    const auto [value, size] = over(0, origin_, 1);
    const bool converges = !(error_ > 1e-5 || tail_ > 1e-5 * size);
    return {converges ? value : std::numeric_limits<double>::quiet_NaN(), size};
  }

  void set_variables(SampledTerm& term) const {
    term.origin = origin_;
    for (const Level& level : levels_) term.axes.push_back(level.direction);
  }

 private:
  struct Level {
    std::vector<double> direction;  ///< of the variables, for one standard deviation
    double blur = 0;                ///< the width to which later levels may round a kink off
    int degree = 0;
  };

  /// Gram–Schmidt: each variable in turn adds the one direction that is new in it.
  void triangulate(std::span<const NormalField> fields) {
    const auto product = [](const auto& u, const auto& v) {
      return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
    };
    const std::vector<std::size_t>& order = ordering_.variables;
    std::vector<std::vector<double>> rests;
    rests.reserve(order.size());
    for (const std::size_t n : order) rests.push_back(fields[n].loadings);
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::vector<double>& whole = fields[order[i]].loadings;
      const double length = std::sqrt(product(rests[i], rests[i]));
      if (!(length > 1e-15 * std::sqrt(product(whole, whole)))) continue;
      Level& level = levels_.emplace_back(Level{std::vector<double>(origin_.size())});
      level.direction[order[i]] = length;
      for (std::size_t j = i + 1; j < order.size(); ++j) {
        const double along = level.direction[order[j]] = product(rests[j], rests[i]) / length;
        for (std::size_t c = 0; c < whole.size(); ++c) rests[j][c] -= along / length * rests[i][c];
        const double width = std::sqrt(product(rests[j], rests[j])) / std::abs(along);
        if (j < ordering_.rough && width > 1e-15 && (level.blur == 0 || width < level.blur))
          level.blur = width;
      }
    }
  }

  std::span<const double> values_at(std::span<const double> origin,
                                    std::span<const double> direction,
                                    std::span<const double> places) {
    return partitioner_.values({origin, direction}, places);
  }

  std::vector<Feature> features(std::size_t depth, std::vector<double> origin) {
    const Level& level = levels_[depth];
    const bool draws_label = depth == 0 && label_ != nullptr;
    std::vector<Feature> found;
    if (draws_label)
      found.push_back({-origin[0] / level.direction[0], label_->width / level.direction[0]});
    for (const Node& outcome :
         draws_label ? label_->outcomes(0) : std::vector{Node{origin.back(), 1}}) {
      origin.back() = outcome.x;
      const Partition partition = partitioner_.normal({origin, level.direction});
      if (depth + 1 == levels_.size()) {
        if (partition.exhausted) throw AverageGivenUp();
        error_ = std::max(error_, partition.error);
      }
      for (const double edge : partition.edges)
        found.push_back({edge, is_kinked_ ? level.blur : 0});
    }
    return found;
  }

  /// The means of the term and of its size, given the earlier levels, which have this density.
  Slice over(std::size_t depth, const std::vector<double>& origin, double density) {
    if (depth == levels_.size()) {
      const double value = values_at(origin, origin, std::array{0.0})[0];
      return {value, std::abs(value)};
    }
    const Level& level = levels_[depth];
    const bool draws_label = depth == 0 && label_ != nullptr;
    const auto slice = [&](double t) {
      std::vector<double> moved = origin;
      for (std::size_t n = 0; n < moved.size(); ++n) moved[n] += t * level.direction[n];
      if (!draws_label) return over(depth + 1, moved, density * normal_density(t));
      Slice sum{};
      for (const Node& outcome : label_->outcomes(moved[0])) {
        moved.back() = outcome.x;
        if (outcome.weight > 0)
          add_to(sum, outcome.weight,
                 over(depth + 1, moved, density * normal_density(t) * outcome.weight));
      }
      return sum;
    };
    if (level.degree > kHighestDegree) {
      const double ends = slice(-kNormalReach)[1] + slice(kNormalReach)[1];
      tail_ = std::max(tail_, density * normal_density(kNormalReach) * ends);
    }
    const bool is_last = depth + 1 == levels_.size() && !draws_label;
    std::vector<Node> nodes;
    if (level.degree <= kHighestDegree) {
      const std::span<const Node> rule = hermite_nodes(level.degree / 2 + 1);
      nodes.assign(rule.begin(), rule.end());
    } else if (is_last) {
      nodes = normal_nodes(features(depth, origin));
    } else {
      const AdaptiveMean result = adaptive_normal_mean(features(depth, origin), slice, 1);
      error_ = std::max(error_, result.error);
      return result.mean;
    }
    Slice sum{};
    if (!is_last) {
      for (const Node& node : nodes) add_to(sum, node.weight, slice(node.x));
      return sum;
    }
    std::vector<double> places(nodes.size());
    std::ranges::transform(nodes, places.begin(), &Node::x);
    const std::span<const double> values = values_at(origin, level.direction, places);
    for (std::size_t i = 0; i < nodes.size(); ++i)
      add_to(sum, nodes[i].weight, {values[i], std::abs(values[i])});
    return sum;
  }

  const Label* label_;
  Ordering ordering_;
  std::vector<double> origin_;
  Partitioner partitioner_;
  std::vector<Level> levels_;
  bool is_kinked_ = false;
  double error_ = 0;
  double tail_ = 0;  ///< the integrand where the nodes end
};

bool needs_sampling(const Graph& graph, std::span<const Id> terms, std::size_t most_nested) {
  return std::ranges::any_of(terms, [&](Id term) {
    return Ordering(graph, term, kMaxVariables, false).is_sampled(most_nested);
  });
}

/// A graph with nothing but this.
std::pair<Graph, Id> alone(const Graph& graph, Id root) {
  Graph own;
  const Id copy = own.copy(graph, root, [&](std::size_t n) { return own.variable(n); });
  return {std::move(own), copy};
}

/// The means of the formula and of its parts' sizes; empty if it must be sampled.
std::optional<Slice> by_quadrature(NormalTerm& whole, std::size_t most_nested, WorkBudget& budget) {
  const std::vector<Id> terms = terms_of(whole.graph, whole.root);
  const bool may_sample = whole.label == nullptr;
  if (may_sample && needs_sampling(whole.graph, terms, most_nested)) return std::nullopt;
  Slice sum{};
  for (const Id term : terms) {
    const auto [own, copy] = alone(whole.graph, term);
    try {
      budget.spend(static_cast<double>(whole.graph.size()));
      add_to(sum, 1, TermIntegral(own, copy, whole.fields, whole.label, &budget).mean());
    } catch (const AverageGivenUp&) {
      return Slice{NAN, NAN};
    }
  }
  const bool is_remote =
      may_sample && !(sum[1] > kRemote) && !boundaries_of(whole.graph, whole.root).empty();
  return is_remote ? std::nullopt : std::optional(sum);
}

}  // namespace

double gaussian_mean(std::vector<NormalTerm> terms, std::size_t most_nested, double aim) {
  Slice sum{};
  std::vector<SampledTerm> sampled;
  WorkBudget budget;
  for (NormalTerm& term : terms) {
    if (const std::optional<Slice> exact = by_quadrature(term, most_nested, budget)) {
      add_to(sum, term.weight, *exact);
      if (std::isnan(sum[0])) return sum[0];
      continue;
    }
    // As a whole, since its parts may cancel.
    const auto [own, copy] = alone(term.graph, term.root);
    TermIntegral(own, copy, term.fields, nullptr, nullptr)
        .set_variables(sampled.emplace_back(SampledTerm{term.weight, own, copy}));
  }
  return sampled.empty() ? sum[0] : sum[0] + sampled_mean(std::move(sampled), aim, sum[1]);
}

MeanEffort mean_effort(Graph graph, Id root, std::size_t most_nested) {
  const std::vector<Id> terms = terms_of(graph, root);
  if (needs_sampling(graph, terms, most_nested)) {
    const auto fields = static_cast<double>(graph[root].variables.count());
    const double each = Program(graph, root).nanoseconds() + 0.3 * fields;
    const double placing = fields * (1 + 0.1 * fields);
    return {1e-9 * (boundaries_of(graph, root).empty() ? 3e4 * (each + placing)
                                                       : 4e3 * (30 * each + 100 + placing)),
            true};
  }
  MeanEffort effort;
  for (const Id term : terms) {
    const Ordering ordering(graph, term, kMaxVariables, false);
    const auto fields = static_cast<double>(ordering.variables.size());
    const auto rough = static_cast<double>(ordering.rough);
    const double each = 1e-9 * Program(graph, term).nanoseconds();
    effort.seconds += 5e-6 * std::pow(170, std::max(rough - 1, 0.0)) +
                      std::pow(170, rough) * std::pow(3, fields - rough) * (each + 2e-8);
  }
  return effort;
}

}  // namespace learnsweep::formula
