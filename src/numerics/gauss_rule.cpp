// Lanczos's recurrence gives the tridiagonal matrix of the sum's orthogonal polynomials. Its
// eigenvalues are the nodes, and its eigenvectors give the weights.
#include "numerics/gauss_rule.hpp"

#include <cmath>

#include <Eigen/Eigenvalues>

namespace learnsweep {

std::vector<Node> gauss_rule(std::span<const Node> terms, std::size_t order) {
  const auto count = static_cast<Eigen::Index>(terms.size());
  const auto most = static_cast<Eigen::Index>(order);
  Eigen::VectorXd places(count);
  Eigen::VectorXd next(count);
  for (Eigen::Index i = 0; const Node& term : terms) {
    places[i] = term.x - terms.front().x;
    next[i++] = std::sqrt(term.weight);
  }
  const double total = next.squaredNorm();
  std::vector<Eigen::VectorXd> basis;
  Eigen::MatrixXd recurrence = Eigen::MatrixXd::Zero(most, most);
  Eigen::Index size = 0;
  while (size < most) {
    const double length = next.norm();
    // The other places have no weight to speak of.
    if (size > 0 && length < 1e-12) break;
    if (size > 0) recurrence(size, size - 1) = length;
    basis.emplace_back(next / length);
    next = places.cwiseProduct(basis.back());
    recurrence(size, size) = next.dot(basis.back());
    ++size;
    // The second pass removes what rounding left of the first.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Eigen::VectorXd& earlier : basis) next -= next.dot(earlier) * earlier;
    }
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::MatrixXd(recurrence.topLeftCorner(size, size)));
  std::vector<Node> nodes;
  for (Eigen::Index i = 0; i < size; ++i) {
    const double weight = total * std::pow(solver.eigenvectors()(0, i), 2);
    if (weight > 0) nodes.push_back({terms.front().x + solver.eigenvalues()[i], weight});
  }
  return nodes;
}

}  // namespace learnsweep
