#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "models/posterior/field_problem.hpp"

namespace learnsweep::committee_test {

inline double activation_of(std::string_view name, double u) {
  if (name == "erf") return std::erf(u / std::sqrt(2.0));
  return name == "relu" && u < 0 ? 0 : u;
}

/// The Cholesky factor of the first `units` rows and columns.
inline Triples factor_of(Triples variance, Eigen::Index units) {
  variance.diagonal().tail(kMaxFields - units).setOnes();
  Triples factor = variance.llt().matrixL();
  factor.diagonal().tail(kMaxFields - units).setZero();
  return factor;
}

/// Sums the posterior of ξ over given fields.
struct PlainSum {
  const FieldProblem& problem;
  Moments moments{.log_scale = 0};

  void add(const Triple& u, double weight, double misfit) {
    Triple xi = Triple::Zero();
    for (Eigen::Index k = 0; k < problem.units; ++k) {
      xi[k] = (u[k] - problem.field[k] - problem.factor.row(k).dot(xi)) / problem.factor(k, k);
    }
    const double mass = weight * std::exp(-(xi.squaredNorm() + misfit * misfit) / 2);
    moments.mass += mass;
    moments.first += mass * xi;
    moments.second += mass * xi * xi.transpose();
  }
};

/// Equation (3) on a dense grid of fields, whose panels end at the kink of `relu`.
inline Moments brute_force(std::string_view activation, const FieldProblem& problem, int reach,
                           int panels_per_unit) {
  std::vector<Node> line;
  for (int i = -reach * panels_per_unit; i < reach * panels_per_unit; ++i) {
    add_panel(line, 1.0 * i / panels_per_unit, (i + 1.0) / panels_per_unit);
  }
  std::vector<double> g;
  g.reserve(line.size());
  for (const Node& node : line) g.push_back(activation_of(activation, node.x));
  PlainSum sum{problem};
  const auto visit = [&](const auto& self, Eigen::Index k, Triple u, double weight,
                         double rest) -> void {
    for (std::size_t i = 0; i < line.size(); ++i) {
      u[k] = line[i].x;
      if (k + 1 < problem.units) {
        self(self, k + 1, u, weight * line[i].weight, rest - g[i]);
      } else {
        sum.add(u, weight * line[i].weight, (rest - g[i]) / problem.noise);
      }
    }
  };
  visit(visit, 0, Triple::Zero(), 1, problem.label);
  return sum.moments;
}

}  // namespace learnsweep::committee_test
