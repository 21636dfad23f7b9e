#include "baseline.hpp"

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include <Eigen/Core>

namespace learnsweep::baseline {
namespace {

class Normals {
 public:
  explicit Normals(std::uint64_t seed) : generator_(seed) {}

  void fill(Eigen::VectorXd& vector) {
    for (double& component : vector) component = normal_(generator_);
  }

  std::vector<Eigen::VectorXd> orthonormal(int size, int count) {
    std::vector<Eigen::VectorXd> basis;
    for (int k = 0; k < count; ++k) {
      Eigen::VectorXd vector(size);
      fill(vector);
      for (const Eigen::VectorXd& unit : basis) vector -= unit.dot(vector) * unit;
      basis.emplace_back(vector.normalized());
    }
    return basis;
  }

 private:
  std::mt19937_64 generator_;
  std::normal_distribution<double> normal_;
};

double activation(double field) {
  return std::erf(field / std::numbers::sqrt2);
}

}  // namespace

double perceptron(int size, std::int64_t steps, std::uint64_t seed) {
  Normals normals(seed);
  std::vector<Eigen::VectorXd> vectors = normals.orthonormal(size, 2);
  const Eigen::VectorXd& teacher = vectors[0];
  Eigen::VectorXd& student = vectors[1];
  Eigen::VectorXd x(size);
  for (std::int64_t step = 0; step < steps; ++step) {
    normals.fill(x);
    const double label = teacher.dot(x) > 0 ? 1 : -1;
    if (label * student.dot(x) < 0) student += (label / size) * x;
  }
  return student.squaredNorm();
}

double committee(int size, std::int64_t steps, std::uint64_t seed) {
  Normals normals(seed);
  std::vector<Eigen::VectorXd> vectors = normals.orthonormal(size, 4);
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi / size;
  Eigen::VectorXd x(size);
  for (std::int64_t step = 0; step < steps; ++step) {
    normals.fill(x);
    const double first = vectors[2].dot(x);
    const double second = vectors[3].dot(x);
    const double error = activation(vectors[0].dot(x)) + activation(vectors[1].dot(x)) -
                         activation(first) - activation(second);
    vectors[2] += (error * slope * std::exp(-first * first / 2)) * x;
    vectors[3] += (error * slope * std::exp(-second * second / 2)) * x;
  }
  return vectors[2].squaredNorm() + vectors[3].squaredNorm();
}

double matrix_product(int size) {
  const Eigen::MatrixXd left = Eigen::MatrixXd::Constant(size, size, 0.5);
  const Eigen::MatrixXd right = Eigen::MatrixXd::Constant(size, size, 0.25);
  Eigen::MatrixXd product(size, size);
  product.noalias() = left * right;
  return product(0, 0);
}

}  // namespace learnsweep::baseline
