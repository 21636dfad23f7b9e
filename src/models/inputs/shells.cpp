#include "models/inputs/shells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "numerics/sobol.hpp"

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
  if (shells[0].has_fixed_teacher) {
    Vector fixed(padded(size));
    for (std::size_t s = 0; s < shells.size(); ++s)
      fixed[s * width] =
          std::sqrt(static_cast<double>(shells[s].size) * shells[s].teacher_variance);
    world.add_teacher_along(std::move(fixed));
  }
  while (world.teachers.size() < teachers) world.add_teacher(teacher_variances);
  return world;
}

std::vector<Shell> shells_or_components(const InputLaw& inputs, std::size_t size) {
  std::vector<Shell> shells(inputs.shells().begin(), inputs.shells().end());
  if (!shells.empty()) return shells;
  const Vector variances = inputs.variances(size);
  const Vector teacher = inputs.teacher_variances(size);
  const bool is_fixed = !inputs.fixed_teacher(size, 0).empty();
  for (std::size_t j = 0; j < size; ++j)
    shells.push_back({1, variances[j], teacher.empty() ? 1 : teacher[j], is_fixed});
  return shells;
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
  if (of_teacher && shells[0].has_fixed_teacher) {
    for (std::size_t i = 0; i < shells.size(); ++i)
      shares[i] = static_cast<double>(shells[i].size) * power(shells[i]) / total;
    return shares;
  }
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

// The direction is u − c v, for a normal u and a teacher v whose components have the mean squares a
// and t. The largest components are sampled. The others act through their sums, and through one
// normal number for their part of u·v. The same sample without the teacher corrects the errors of
// both.
std::vector<double> mean_shares_across_teacher(std::span<const Shell> shells) {
  constexpr std::size_t kSampled = 24;
  const auto a = [&](std::size_t s) { return shells[s].variance; };
  const auto t = [&](std::size_t s) { return shells[s].variance * shells[s].teacher_variance; };
  std::vector<double> others;
  others.reserve(shells.size());
  for (const Shell& shell : shells) others.push_back(static_cast<double>(shell.size));
  const auto over_others = [&](const auto& term) {
    double sum = 0;
    for (std::size_t s = 0; s < shells.size(); ++s) sum += others[s] * term(s);
    return sum;
  };
  std::vector<std::size_t> order(shells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&, whole_a = over_others(a), whole_t = over_others(t)](std::size_t s) {
                             return std::max(a(s) / whole_a, t(s) / whole_t);
                           });
  std::vector<std::size_t> sampled;
  for (const std::size_t s : order) {
    for (; others[s] > 0 && sampled.size() < kSampled; others[s] -= 1) sampled.push_back(s);
  }
  const double rest_a = over_others(a);
  const double rest_t = over_others(t);
  const double rest_both = std::sqrt(over_others([&](std::size_t s) { return a(s) * t(s); }));
  const double rest_along = rest_t > 0 ? rest_both / std::sqrt(rest_t) : 0;

  const Matrix& normals = sobol_normals(2 * kSampled + 1);
  std::vector<double> across(shells.size());
  std::vector<double> free(shells.size());
  std::array<double, 4> of_others{};
  std::array<double, kSampled> u{};
  std::array<double, kSampled> v{};
  for (std::size_t point = 0; point < kSobolPoints; ++point) {
    const double z = normals(point, 2 * kSampled);
    double uv = rest_both * z;
    double vv = rest_t;
    double uu = rest_a;
    for (std::size_t i = 0; i < sampled.size(); ++i) {
      u.at(i) = std::sqrt(a(sampled[i])) * normals(point, 2 * i);
      v.at(i) =
          std::sqrt(t(sampled[i])) * (shells[0].has_fixed_teacher ? 1 : normals(point, 2 * i + 1));
      uv += u.at(i) * v.at(i);
      vv += v.at(i) * v.at(i);
      uu += u.at(i) * u.at(i);
    }
    const double c = uv / vv;
    double length =
        rest_a - rest_along * rest_along + std::pow(rest_along * z - c * std::sqrt(rest_t), 2);
    for (std::size_t i = 0; i < sampled.size(); ++i) length += std::pow(u.at(i) - c * v.at(i), 2);
    for (std::size_t i = 0; i < sampled.size(); ++i) {
      across[sampled[i]] += std::pow(u.at(i) - c * v.at(i), 2) / length;
      free[sampled[i]] += u.at(i) * u.at(i) / uu;
    }
    of_others[0] += 1 / length;
    of_others[1] += rest_both > 0 ? c * z / (rest_both * length) : 0;
    of_others[2] += c * c / length;
    of_others[3] += 1 / uu;
  }
  std::vector<double> shares = mean_shares(shells, false);
  for (std::size_t s = 0; s < shells.size(); ++s) {
    const double each = a(s) * (of_others[0] - 2 * t(s) * of_others[1]) + t(s) * of_others[2];
    shares[s] *= (across[s] + others[s] * each) / (free[s] + others[s] * a(s) * of_others[3]);
  }
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
  return shares;
}

}  // namespace learnsweep
