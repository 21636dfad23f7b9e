// Weights with given overlaps, where the teachers are not among the weights. They are a sum of the
// teachers' best predictors, which gives R, and of random directions that give the rest of Q.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/features.hpp"
#include "models/core/start.hpp"

namespace learnsweep {
namespace {

std::vector<Vector> predicting_part(const Matrix& r, const World& world) {
  std::vector weights(r.rows(), Vector(padded(world.size())));
  if (std::ranges::all_of(r.by_rows(), [](double entry) { return entry == 0; })) return weights;
  const std::vector<Vector> predictors = world.features->predictors();
  const Cholesky reach(world.features->overlaps(predictors).along);
  if (!reach.positive())
    throw std::runtime_error("no weights on these features overlap the teacher. Set r0 to 0");
  for (std::size_t k = 0; k < r.rows(); ++k) {
    std::vector<double> shares(r.columns());
    for (std::size_t m = 0; m < shares.size(); ++m) shares[m] = r(k, m);
    reach.solve(shares);
    for (std::size_t m = 0; m < shares.size(); ++m)
      scale_and_add(1, weights[k], shares[m], predictors[m]);
  }
  return weights;
}

/// Their fields have the mean square 1, and no overlap with each other or with a teacher's.
std::vector<Vector> unrelated_directions(std::size_t count, const World& world) {
  if (count == 0) return {};
  const Features& features = *world.features;
  World plain{.key = world.key, .normal_vector = [&](Purpose purpose, std::uint64_t index) {
                return features.normal_weights(purpose, index);
              }};
  for (Vector& correlation : features.correlations())
    plain.add_teacher_along(std::move(correlation));
  std::vector<Vector> directions;
  while (directions.size() < count)
    directions.push_back(plain.orthogonal_direction(Purpose::start, directions.size()));
  const Matrix factor = features.overlaps(directions).across;
  for (std::size_t k = 0; k < count; ++k) {
    if (!(factor(k, k) > 1e-9)) {
      throw std::runtime_error(
          "the features span too few directions for this start. Use start: random, or raise "
          "latent_size");
    }
    for (std::size_t j = 0; j < k; ++j)
      scale_and_add(1, directions[k], -factor(k, j), directions[j]);
    scale(directions[k], 1 / factor(k, k));
  }
  return directions;
}

std::vector<Vector> with_overlaps(const OrderParameters& wanted, const World& world) {
  std::vector<Vector> weights = predicting_part(wanted.r, world);
  const std::size_t students = weights.size();
  const Matrix taken = world.features->overlaps(weights).order_parameters().q;
  Matrix rest(students, students);
  for_each_pair(students, [&](auto k, auto l) { rest(k, l) = wanted.q(k, l) - taken(k, l); });
  const double size = wanted.q.trace() / static_cast<double>(students);
  const Matrix root = semidefinite_root(rest, 1e-14 * size);
  for_each_pair(students, [&](auto k, auto l) {
    if (std::abs(root.gram(k, l) - rest(k, l)) <= 1e-8 * size) return;
    throw std::runtime_error(
        fmt::format("on this replica's features, the start's overlaps with the teacher need a q of "
                    "over {:.3g}. "
                    "Lower r0, or raise q0",
                    std::max(taken.trace(), wanted.q.trace())));
  });
  std::vector<std::size_t> needed;
  for (std::size_t j = 0; j < students; ++j) {
    if (dot(root.column(j), root.column(j)) > 0) needed.push_back(j);
  }
  const std::vector<Vector> directions = unrelated_directions(needed.size(), world);
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t n = 0; n < needed.size(); ++n)
      scale_and_add(1, weights[k], root(k, needed[n]), directions[n]);
  }
  return weights;
}

}  // namespace

std::vector<Vector> start_on_features(const Start& start, const World& world) {
  if (!start.random) return with_overlaps(start.limit.order_parameters(), world);
  std::vector<Vector> weights;
  for (std::size_t k = 0; k < start.limit.students(); ++k) {
    Vector& student = weights.emplace_back(world.features->normal_weights(Purpose::start, k));
    const double square = world.features->overlaps({&student, 1}).squared_length();
    scale(student, start.random_length / std::sqrt(square));
  }
  return weights;
}

}  // namespace learnsweep
