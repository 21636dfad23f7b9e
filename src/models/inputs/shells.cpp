#include "models/inputs/shells.hpp"

#include <algorithm>
#include <cmath>

namespace learnsweep {

World shell_world(const StreamKey& key, std::span<const Shell> shells, std::size_t teachers,
                  std::size_t width) {
  const std::size_t size = shells.size() * width;
  World world{.key = {key.seed, size, key.replica}, .variances = Vector(padded(size))};
  Vector teacher_variances(padded(size));
  for (std::size_t i = 0; i < size; ++i) {
    world.variances[i] = shells[i / width].variance;
    teacher_variances[i] = shells[i / width].teacher_variance;
  }
  // A row of Bartlett's factor in each shell.
  world.normal_vector = [=](Purpose purpose, std::uint64_t index) {
    const std::size_t row = purpose == Purpose::teacher ? index : teachers + index;
    ScalarStream stream(key, purpose, index);
    Vector vector(padded(size));
    for (std::size_t s = 0; s < shells.size(); ++s) {
      for (std::size_t j = 0; j <= row && j < shells[s].size; ++j) {
        vector[s * width + j] =
            j < row ? stream.normal()
                    : std::sqrt(stream.chi_squared(static_cast<double>(shells[s].size - row)));
      }
    }
    return vector;
  };
  while (world.teachers.size() < teachers) world.add_teacher(teacher_variances);
  return world;
}

// For normal components of variances a_i, E[u_i²/|u|²] = ∫ ds a_i/(1 + 2s a_i) Π (1 + 2s a_j)^(−½).
// The integral is taken over ln s.
std::vector<double> mean_shares(std::span<const Shell> shells, bool of_teacher,
                                const std::function<void()>& interruption) {
  const auto power = [&](const Shell& shell) {
    return shell.variance * (of_teacher ? shell.teacher_variance : 1);
  };
  double total = 0;
  for (const Shell& shell : shells) total += static_cast<double>(shell.size) * power(shell);
  std::vector<double> shares(shells.size());
  double sum = 0;
  for (int node = -48; node < 200; ++node) {
    interruption();
    const double s = std::exp(0.5 * node) / total;
    double log_product = 0;
    for (const Shell& shell : shells)
      log_product += static_cast<double>(shell.size) * std::log1p(2 * s * power(shell));
    const double weight = s * std::exp(-log_product / 2);
    double term = 0;
    for (std::size_t i = 0; i < shells.size(); ++i) {
      const double a = power(shells[i]);
      const double part = weight * static_cast<double>(shells[i].size) * a / (1 + 2 * s * a);
      shares[i] += part;
      term += part;
    }
    sum += term;
    if (term < 1e-12 * sum) break;
  }
  for (double& share : shares) share /= sum;
  return shares;
}

}  // namespace learnsweep
