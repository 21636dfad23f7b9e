#include "models/observables/variance_sample.hpp"

#include <cmath>

#include "learnsweep/numerics/vector_algebra.hpp"

namespace learnsweep {
namespace {

constexpr int kDraws = 16;

/// C in the coordinates in which the inputs are white: Σ^½ C Σ^½.
class WhiteCovariance {
 public:
  WhiteCovariance(const World& world, std::span<const double> entries, CovarianceShape shape)
      : size_(world.size()), entries_(entries), shape_(shape), roots_(size_, 1.0) {
    if (world.variances.empty()) return;
    for (std::size_t i = 0; i < size_; ++i) roots_[i] = std::sqrt(world.variances[i]);
  }

  /// A weight vector in these coordinates.
  [[nodiscard]] Vector whitened(std::span<const double> weights) const {
    Vector white(weights.size());
    for (std::size_t i = 0; i < size_; ++i) white[i] = roots_[i] * weights[i];
    return white;
  }

  [[nodiscard]] Vector times(const Vector& white) const {
    const Vector inner = whitened(white);
    Vector product(white.size());
    for (std::size_t j = 0; j < size_; ++j) {
      if (shape_ != CovarianceShape::full) {
        product[j] = diagonal(j) * inner[j];
        continue;
      }
      const std::span<const double> column = entries_.subspan(j * size_, size_);
      for (std::size_t i = 0; i < size_; ++i) product[i] += column[i] * inner[j];
    }
    return whitened(product);
  }

  [[nodiscard]] double trace() const {
    double sum = 0;
    for (std::size_t i = 0; i < size_; ++i) sum += roots_[i] * roots_[i] * diagonal(i);
    return sum;
  }

 private:
  [[nodiscard]] double diagonal(std::size_t i) const {
    if (shape_ == CovarianceShape::scalar) return entries_[0] / static_cast<double>(size_);
    return entries_[shape_ == CovarianceShape::full ? i * size_ + i : i];
  }

  std::size_t size_;
  std::span<const double> entries_;
  CovarianceShape shape_;
  std::vector<double> roots_;
};

Vector normal_vector(std::size_t size, ScalarStream& stream) {
  Vector vector(padded(size));
  for (std::size_t i = 0; i < size; ++i) vector[i] = stream.normal();
  return vector;
}

void project_out(Vector& vector, const Vector& unit) {
  scale_and_add(1, vector, -dot(vector, unit), unit);
}

/// Returns the squared length that it had.
double normalise(Vector& vector) {
  const double squared_length = dot(vector, vector);
  scale(vector, 1 / std::sqrt(squared_length));
  return squared_length;
}

ScalarStream test_stream(const StreamKey& key, std::int64_t step) {
  return {key, Purpose::test_sample, static_cast<std::uint64_t>(step)};
}

}  // namespace

VarianceSample VarianceSample::isotropic(const StreamKey& key, std::int64_t step, double trace) {
  const auto size = static_cast<double>(key.size);
  const double each = trace / size;
  VarianceSample sample{.teacher = each, .student = each, .mean_of_rest = each};
  ScalarStream stream = test_stream(key, step);
  for (int draw = 0; draw < kDraws && size > 2; ++draw) {
    sample.rests.push_back({stream.chi_squared(size - 2), 0, 0, each});
  }
  return sample;
}

VarianceSample VarianceSample::of(const World& world, std::int64_t step, const Posterior& posterior,
                                  CovarianceShape shape, const Interruption& interruption) {
  if (shape == CovarianceShape::scalar && world.variances.empty()) {
    return isotropic(world.key, step, posterior.covariance[0]);
  }
  const WhiteCovariance covariance(world, posterior.covariance, shape);
  ScalarStream stream = test_stream(world.key, step);
  const Vector teacher = covariance.whitened(world.teachers[0]);
  Vector student = covariance.whitened(posterior.weights);
  const double q = dot(student, student);
  project_out(student, teacher);
  // On the teacher's axis any direction across it serves.
  if (dot(student, student) <= 1e-26 * q) student = normal_vector(world.size(), stream);
  project_out(student, teacher);
  normalise(student);

  const Vector from_teacher = covariance.times(teacher);
  const Vector from_student = covariance.times(student);
  VarianceSample sample{.teacher = dot(teacher, from_teacher),
                        .mixed = dot(student, from_teacher),
                        .student = dot(student, from_student)};
  if (world.size() == 2) return sample;
  sample.mean_of_rest = (covariance.trace() - sample.teacher - sample.student) /
                        static_cast<double>(world.size() - 2);
  for (int draw = 0; draw < kDraws; ++draw) {
    interruption();
    Vector rest = normal_vector(world.size(), stream);
    project_out(rest, teacher);
    project_out(rest, student);
    const double squared_length = normalise(rest);
    sample.rests.push_back({squared_length, dot(rest, from_teacher), dot(rest, from_student),
                            dot(rest, covariance.times(rest))});
  }
  return sample;
}

}  // namespace learnsweep
