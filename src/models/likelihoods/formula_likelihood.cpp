// What the program finds out about a typed likelihood. formula_average.cpp has its averages.
#include "models/likelihoods/formula_likelihood.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "formula/partition.hpp"
#include "models/averages/evidence_table.hpp"

namespace learnsweep {
namespace {

constexpr std::array<std::string_view, 2> kLikelihoodVariables{"h", "y"};

formula::Program with_two_derivatives(Expression& expression) {
  const formula::Id first = expression.graph.derivative(expression.root, 0);
  const formula::Id second = expression.graph.derivative(first, 0);
  return {expression.graph, std::array{expression.root, first, second}};
}

/// The fields within `reach` of 0 at which the formula may bend, for one label.
std::vector<formula::Partitioner::Crossing> crossings_of(const Expression& log, double label,
                                                         double reach, bool& exhausted) {
  const std::array origin{0.0, label};
  const std::array direction{1.0, 0.0};
  return formula::Partitioner(log.graph, log.root, 2, formula::Variables().set(0))
      .crossings({origin, direction}, -reach, reach, exhausted);
}

double search_reach(double width) {
  return 1e3 * std::max(width, 1.0);
}

/// A smooth step or bump that is so many times narrower than the width can hide between nodes.
constexpr double kNarrowBend = 10;

/// From 10⁻⁹ to 10⁹, in factors of √2.
constexpr std::size_t kDistances = 121;

double distance_number(std::size_t n) {
  return std::exp2((static_cast<double>(n) - 60) / 2);
}

}  // namespace

FormulaLikelihood::FormulaLikelihood(Keys& keys, bool classifies)
    : log_(read_formula(keys, "log_likelihood", kLikelihoodVariables)),
      value_(log_.graph, log_.root),
      with_slopes_(with_two_derivatives(log_)),
      classifies_(classifies) {
  if (!log_.depends_on(0)) {
    throw Refusal("log_likelihood", "it does not depend on h, so there is nothing to learn",
                  "Give ln P(y|h), as in \"-softplus(-y*h)\".");
  }
  find_width();
  const double far = 1e3 * width_;
  if (!classifies &&
      std::min(log_density(0, -far), log_density(0, far)) > log_density(0, 0) + 100) {
    throw Refusal("log_likelihood", "it grows with the error y - h, and so is no likelihood",
                  "Check for a missing minus sign: it is minus the loss.");
  }
  find_bends();
}

std::vector<double> FormulaLikelihood::probes() const {
  return classifies_ ? std::vector{-1.0, 1.0} : std::vector{0.0};
}

// The width is the distance at which ln P has changed by ½, or its curvature by half.
void FormulaLikelihood::find_width() {
  std::array<double, kDistances> change{};
  double curved = distance_number(kDistances);
  for (const double label : probes()) {
    const double centre = log_density(label, 0);
    for (const double side : {-1.0, 1.0}) {
      const double curvature = unchecked(label, side * distance_number(0)).g2;
      for (std::size_t n = 0; n < kDistances; ++n) {
        const Evidence there = unchecked(label, side * distance_number(n));
        change[n] = std::fmax(change[n], std::abs(there.log - centre));
        if (curvature != 0 && std::abs(there.g2 - curvature) > std::abs(curvature) / 2)
          curved = std::min(curved, distance_number(n));
        if (std::isnan(there.log) && distance_number(n) < 100) is_regular_ = false;
        has_gaps_ |= std::isinf(there.log) && distance_number(n) < 10;
      }
    }
  }
  const double enough = std::min(1.0, std::ranges::max(change)) / 2;
  if (enough == 0) return;
  const auto first = static_cast<std::size_t>(
      std::ranges::find_if(change, [&](double x) { return x >= enough; }) - change.begin());
  width_ = first == 0 ? 0 : distance_number(first);
  width_ = std::clamp(curved / 2, 1e-3 * width_, width_);
}

void FormulaLikelihood::find_bends() {
  const double unit = width_ > 0 ? width_ : 1;
  bool exhausted = false;
  for (const double label : probes()) {
    for (const auto& [place, sharp] : crossings_of(log_, label, search_reach(width_), exhausted)) {
      const Evidence there = unchecked(label, place);
      const bool is_narrow =
          std::abs(place) > 1e-9 * unit &&
          unit * std::max(std::abs(there.g1), std::sqrt(std::abs(there.g2))) > kNarrowBend;
      if (!sharp && !is_narrow && std::abs(place) < 3 * unit) continue;
      is_regular_ = false;
      bends_.push_back(classifies_ ? place : -place);
      const Evidence below = unchecked(label, place - 1e-7 * unit);
      const Evidence above = unchecked(label, place + 1e-7 * unit);
      has_corner_ |=
          !(std::abs(above.log - below.log) + unit * std::abs(above.g1 - below.g1) < 1e-4);
    }
  }
  has_moving_bends_ = !classifies_ && !is_additive(*this);
  if (exhausted || width_ == 0 || has_moving_bends_) is_regular_ = false;
}

std::vector<double> FormulaLikelihood::bends_for(double label) const {
  if (!has_moving_bends_) return Likelihood::bends_for(label);
  std::vector<double> fields;
  bool exhausted = false;
  for (const auto& crossing :
       crossings_of(log_, label, search_reach(width_) + std::abs(label), exhausted))
    fields.push_back(crossing.at);
  return fields;
}

bool FormulaLikelihood::bends_off_centre() const {
  return has_moving_bends_ ||
         std::ranges::any_of(bends_, [](double place) { return std::abs(place) > 1e-9; });
}

std::vector<Node> FormulaLikelihood::outcomes(double field, double variance) const {
  std::vector<Node> nodes = Likelihood::outcomes(field, variance);
  double total = 0;
  for (const Node& node : nodes) total += node.weight;
  for (Node& node : nodes) node.weight /= total;
  return nodes;
}

double FormulaLikelihood::slope_nanoseconds() const {
  return is_regular_ ? 60 + 24 * value_.nanoseconds() : 300 * (25 + 8 * value_.nanoseconds());
}

}  // namespace learnsweep
