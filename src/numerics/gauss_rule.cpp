// Lanczos's recurrence gives the tridiagonal matrix of the sum's orthogonal polynomials. Its
// eigenvalues are the nodes, and its eigenvectors give the weights.
#include "numerics/gauss_rule.hpp"

#include <cmath>
#include <utility>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

std::vector<Node> gauss_rule(std::span<const Node> terms, std::size_t order) {
  Vector next(padded(terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) next[i] = std::sqrt(terms[i].weight);
  const double total = dot(next, next);
  std::vector<Vector> basis;
  std::vector<double> diagonal;
  std::vector<double> lengths;
  while (basis.size() < order) {
    const double length = std::sqrt(dot(next, next));
    // The other places have no weight to speak of.
    if (!basis.empty() && length < 1e-12) break;
    lengths.push_back(length);
    scale(next, 1 / length);
    basis.push_back(next);
    for (std::size_t i = 0; i < terms.size(); ++i) next[i] *= terms[i].x - terms.front().x;
    diagonal.push_back(dot(next, basis.back()));
    // The second pass removes what rounding left of the first.
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector& earlier : basis) scale_and_add(1, next, -dot(next, earlier), earlier);
    }
  }
  const std::size_t size = basis.size();
  Matrix recurrence(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    recurrence(i, i) = diagonal[i];
    if (i > 0) recurrence(i, i - 1) = lengths[i];
  }
  Matrix first_row(1, size);
  first_row(0, 0) = 1;
  const Vector places = diagonalise(std::move(recurrence), first_row);
  std::vector<Node> nodes;
  for (std::size_t i = size; i-- > 0;) {
    const double weight = total * first_row(0, i) * first_row(0, i);
    if (weight > 0) nodes.push_back({terms.front().x + places[i], weight});
  }
  return nodes;
}

}  // namespace learnsweep
