#include "models/targets/example_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "numerics/sobol.hpp"

namespace learnsweep {
namespace {

constexpr double kMostGridNodes = 2 * kSobolPoints;

struct GridOrders {
  int fields = 0;  ///< 0 if no grid serves
  int noise = 1;
};

GridOrders grid_orders(std::size_t dimensions, const Integrand& integrand) {
  constexpr int kLeastOrder = 20;
  constexpr int kMostOrder = 48;
  const bool is_simple_noise = integrand.noise_degree < 2 * kLeastOrder;
  const int noise = integrand.noise_degree / 2 + 1;
  const double room = is_simple_noise
                          ? std::pow(kMostGridNodes / noise, 1.0 / static_cast<double>(dimensions))
                          : std::pow(kMostGridNodes, 1.0 / static_cast<double>(dimensions + 1));
  const int affordable = std::min(static_cast<int>(room), kMostOrder);
  const int exact = integrand.degree / 2 + 1;
  const int order = exact <= affordable                                ? exact
                    : integrand.is_smooth && affordable >= kLeastOrder ? affordable
                                                                       : 0;
  return {order, is_simple_noise ? noise : order};
}

}  // namespace

Integrand Integrand::of(const Expression& expression, std::size_t fields) {
  const formula::Graph& graph = expression.graph;
  formula::Variables moving;
  for (std::size_t n = 0; n < fields; ++n) moving.set(n);
  Integrand result{graph.degree(expression.root, moving), 0, true};
  for (const formula::Id id : graph.needed(expression.root)) {
    const formula::Op op = graph[id].op;
    // A choice between formulas by time alone leaves each as smooth as it is.
    const formula::Id decider = op == formula::Op::choose ? graph[id].in[0] : id;
    if (formula::is_sharp(op) && (graph[decider].variables & moving).any())
      result.is_smooth = false;
  }
  const auto largest = [&](double distance) {
    double size = 1e-300;
    std::vector<double> values(formula::kMaxVariables);
    for (int line = 1; line <= 6; ++line) {
      for (std::size_t n = 0; n < fields; ++n)
        values[n] = distance * std::cos(line * (2.4 + static_cast<double>(n)));
      size = std::max(size, std::abs(graph.evaluate(expression.root, values)));
    }
    return size;
  };
  // A formula that divides by one of its other variables tells nothing here.
  const double growth = std::log2(largest(16) / largest(8));
  result.growth = std::isnan(growth) ? 1 : std::clamp(growth, 0.0, 8.0);
  return result;
}

std::size_t ExampleGrid::count_for(std::size_t students, std::size_t teachers,
                                   const Integrand& integrand) {
  const auto [order, noise] = grid_orders(students + teachers, integrand);
  return order == 0 ? 2 * kSobolPoints
                    : static_cast<std::size_t>(noise * std::pow(order, students + teachers));
}

ExampleGrid::ExampleGrid(std::size_t students, std::size_t teachers, const Integrand& integrand,
                         unsigned variant)
    : students_(students), teachers_(teachers) {
  const auto [order, noise] = grid_orders(students + teachers, integrand);
  if (order == 0) {
    scatter(integrand.growth, variant);
  } else {
    lay_product(order + 3 * static_cast<int>(variant), noise);
  }
}

void ExampleGrid::lay_product(int order, int noise_order) {
  const std::size_t dimensions = teachers_ + students_;
  const auto count = static_cast<std::size_t>(noise_order * std::pow(order, dimensions));
  points_ = Matrix(count, dimensions + 1);
  weights_.assign(padded(count), 0);
  for (std::size_t i = 0; i < count; ++i) {
    weights_[i] = 1;
    for (std::size_t j = 0, digits = i; j <= dimensions; ++j) {
      const std::span<const Node> rule = hermite_nodes(j < dimensions ? order : noise_order);
      points_(i, j) = rule[digits % rule.size()].x;
      weights_[i] *= rule[digits % rule.size()].weight;
      digits /= rule.size();
    }
  }
}

// Each point comes again with the K directions reversed, so that averages are smooth where L
// vanishes. The points are spread out as far as the integrand's weight lies, and weighted back.
void ExampleGrid::scatter(double growth, unsigned variant) {
  const std::size_t dimensions = teachers_ + students_;
  const Matrix& normals = sobol_normals(dimensions + 1, variant);
  const double variance = 1 + std::min(growth / static_cast<double>(dimensions + 2), 2.0);
  points_ = Matrix(2 * kSobolPoints, dimensions + 1);
  weights_.resize(2 * kSobolPoints);
  for (std::size_t i = 0; i < kSobolPoints; ++i) {
    double square = 0;
    for (std::size_t j = 0; j <= dimensions; ++j) {
      const bool is_field = j < dimensions;
      const double x = points_(i, j) = normals(i, j) * (is_field ? std::sqrt(variance) : 1);
      points_(kSobolPoints + i, j) = is_field && j >= teachers_ ? -x : x;
      if (is_field) square += normals(i, j) * normals(i, j);
    }
    weights_[i] = weights_[kSobolPoints + i] = std::exp((1 - variance) * square / 2);
  }
  scale(weights_, 1 / std::accumulate(weights_.begin(), weights_.end(), 0.0));
}

Nodes ExampleGrid::nodes(const Overlaps& overlaps, const Teacher& teacher, double noise,
                         double alpha) const {
  const std::size_t count = points_.rows();
  Nodes nodes(count, students_, teachers_);
  nodes.weight = weights_;
  for (std::size_t m = 0; m < teachers_; ++m)
    std::ranges::copy(points_.column(m), nodes.teacher.column(m).begin());
  for (std::size_t k = 0; k < students_; ++k) {
    for (std::size_t j = 0; j <= teachers_ + k; ++j) {
      const double loading =
          j < teachers_ ? overlaps.along(k, j) : overlaps.across(k, j - teachers_);
      scale_and_add(1, nodes.field.column(k), loading, points_.column(j));
    }
  }
  scale_and_add(0, nodes.label, noise, points_.column(teachers_ + students_));
  std::vector<Lanes> fields(teachers_);
  Lanes labels;
  for (std::size_t first = 0; first < count; first += kMaxLanes) {
    const std::size_t part = std::min(kMaxLanes, count - first);
    for (std::size_t m = 0; m < teachers_; ++m)
      std::copy_n(&nodes.teacher(first, m), part, &fields[m][0]);
    std::copy_n(&nodes.label[first], part, &labels[0]);
    teacher.add_labels(part, fields, alpha, labels);
    std::copy_n(&labels[0], part, &nodes.label[first]);
  }
  return nodes;
}

}  // namespace learnsweep
