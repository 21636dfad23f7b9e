#include "numerics/rates.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {
namespace {

/// The best of several tries, since the first is cold and any may be interrupted. Long runs
/// are about a fifth slower than that.
template <class Work>
double seconds_each(double operations, const Work& work) {
  using Clock = std::chrono::steady_clock;
  auto best = Clock::duration::max();
  for (int trial = 0; trial < 10; ++trial) {
    const auto start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return 1.2 * std::chrono::duration<double>(best + Clock::duration(1)).count() / operations;
}

Rates measured_rates() {
  constexpr std::size_t kLength = 2048;
  constexpr std::size_t kPasses = 64;
  constexpr std::size_t kRows = 256;
  constexpr std::size_t kColumns = 32;
  constexpr double kNominalErfcSeconds = 8.4e-9;
  Vector x(kLength);
  Vector w(kLength);
  VectorStream stream({}, Purpose::inputs, 0);
  const Matrix square(kRows, kRows);
  const Matrix block(kRows, kColumns);
  const auto draw = [&] {
    for (std::size_t pass = 0; pass < kPasses; ++pass) stream.normals(x);
  };
  const auto learn = [&] {
    for (std::size_t pass = 0; pass < kPasses; ++pass)
      scale_and_add(1, w, 1e-4 * (1 - dot(w, x)), x);
  };
  const auto multiply = [&] { symmetric_product(square, block.view()); };
  const auto evaluate = [&] {
    for (std::size_t i = 0; i < kLength; ++i) w[i] = std::erfc(x[i]);
  };
  Rates rates{.normal = seconds_each(kPasses * kLength, draw)};
  rates.nominal_second = seconds_each(kLength, evaluate) / kNominalErfcSeconds;
  rates.vector_add = seconds_each(2 * kPasses * kLength, learn);
  rates.matrix_add = seconds_each(kRows * kRows * kColumns, multiply);
  return rates;
}

}  // namespace

const Rates& machine_rates() {
  // NOLINTNEXTLINE(concurrency-*): nothing sets it
  static const bool kIsNominal = std::getenv("LEARNSWEEP_NOMINAL_RATES") != nullptr;
  static const Rates kRates = kIsNominal ? Rates{} : measured_rates();
  return kRates;
}

}  // namespace learnsweep
