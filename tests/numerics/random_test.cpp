#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include "learnsweep/numerics/aligned.hpp"
#include "learnsweep/numerics/special.hpp"
#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_stream.hpp"
#include "numerics/box_muller.hpp"
#include "numerics/student_t.hpp"
#include "support/statistics.hpp"

namespace learnsweep::test {
namespace {

std::vector<StreamKey> lane_keys(std::size_t lanes, std::uint64_t first = 0) {
  std::vector<StreamKey> keys;
  for (std::size_t lane = 0; lane < lanes; ++lane) keys.push_back({1, 100, first + lane});
  return keys;
}

std::vector<double> flattened(const std::vector<Lanes>& rows) {
  std::vector<double> values;
  for (const Lanes& row : rows)
    values.insert(values.end(), std::begin(row.value), std::end(row.value));
  return values;
}

/// Rows of normals, or of χ² variates if `dof` is positive.
std::vector<Lanes> lane_rows(const std::vector<StreamKey>& keys, std::size_t count,
                             double dof = 0) {
  std::vector<Lanes> rows(count);
  LaneStream stream(keys, Purpose::fields);
  stream.begin_epoch(0);
  if (dof > 0) {
    stream.chi_squared(dof, 0, rows);
  } else {
    stream.normals(rows);
  }
  return rows;
}

std::vector<double> vector_normals(std::size_t count, const StreamKey& key = {1, 100, 0}) {
  std::vector<double> values(count);
  VectorStream(key, Purpose::inputs, 0).normals(values);
  return values;
}

template <class Function>
Measured average(const std::vector<double>& sample, const Function& function) {
  std::vector<double> values(sample.size());
  std::ranges::transform(sample, values.begin(), function);
  return mean_of(values);
}

void expect_fraction_above(const std::vector<double>& sample, double threshold,
                           double probability) {
  const auto count = static_cast<double>(sample.size());
  const auto above = std::ranges::count_if(sample, [&](double x) { return x > threshold; });
  EXPECT_TRUE(
      agrees({static_cast<double>(above), std::sqrt(count * probability * (1 - probability))},
             count * probability, 1))
      << "above " << threshold;
}

void expect_normal(const std::vector<double>& sample) {
  EXPECT_TRUE(agrees(mean_of(sample), 0));
  EXPECT_TRUE(agrees(average(sample, [](double x) { return x * x; }), 1));
  EXPECT_TRUE(agrees(average(sample, [](double x) { return x * x * x; }), 0));
  EXPECT_TRUE(agrees(average(sample, [](double x) { return x * x * x * x; }), 3));
  for (double x = -4; x <= 4; x += 0.5) expect_fraction_above(sample, x, normal_cdf(-x));
}

void expect_chi_squared(const std::vector<double>& sample, double dof) {
  SCOPED_TRACE(dof);
  EXPECT_TRUE(agrees(mean_of(sample), dof));
  EXPECT_TRUE(agrees(mean_square_about(sample, dof), 2 * dof));
  EXPECT_TRUE(agrees(average(sample, [&](double x) { return std::pow(x - dof, 3); }), 8 * dof));
  for (const double z : {-3.0, -2.0, -1.0, -0.5, 0.0, 1.0, 2.0, 4.0}) {
    const double x = std::max(dof + z * std::sqrt(2 * dof), 0.01);
    expect_fraction_above(sample, x, boost::math::gamma_q(dof / 2, x / 2));
  }
}

/// Values `lag` apart in the list are uncorrelated, and so are their squares.
void expect_uncorrelated(const std::vector<double>& standard, std::size_t lag) {
  std::vector<double> products;
  std::vector<double> square_products;
  for (std::size_t i = lag; i < standard.size(); ++i) {
    const double a = standard[i];
    const double b = standard[i - lag];
    products.push_back(a * b);
    square_products.push_back((a * a - 1) * (b * b - 1));
  }
  EXPECT_TRUE(agrees(mean_of(products), 0)) << "lag " << lag;
  EXPECT_TRUE(agrees(mean_of(square_products), 0)) << "lag " << lag;
}

TEST(Normals, HaveTheRightMomentsAndTails) {
  expect_normal(vector_normals(1 << 22));
  expect_normal(flattened(lane_rows(lane_keys(kMaxLanes), 1 << 16)));
  ScalarStream scalar({}, Purpose::start);
  std::vector<double> values(1 << 20);
  for (double& value : values) value = scalar.normal();
  expect_normal(values);
}

TEST(Normals, AreUncorrelatedAcrossLanesAndSteps) {
  const auto along = vector_normals(1 << 18);
  const auto across = flattened(lane_rows(lane_keys(kMaxLanes), 1 << 13));
  for (std::size_t lag = 1; lag <= 2 * kMaxLanes; ++lag) {
    expect_uncorrelated(along, lag);
    expect_uncorrelated(across, lag);
  }
}

TEST(Normals, MatchTheExactTransformOfTheirBits) {
  constexpr long double kPi = std::numbers::pi_v<long double>;
  long double worst_radius = 0;
  long double worst_angle = 0;
  for (std::uint64_t word = 0; word < (1ULL << 32);
       word += 1 + std::min<std::uint64_t>(word / 500, 20011)) {
    const Words words(static_cast<std::uint32_t>(word));
    const long double radius =
        std::sqrt(-2 * std::log(static_cast<long double>(open_uniform(words).get(0))));
    worst_radius =
        std::max(worst_radius,
                 std::abs(std::abs(signed_radius(WordGroup(words)).parts[0].get(0)) / radius - 1));
    const long double angle = kPi * static_cast<std::int32_t>(word) / 0x1p32L;
    const auto pair = on_circle(FloatGroup(1.0F), WordGroup(words));
    worst_angle = std::max({worst_angle, std::abs(pair.first.parts[0].get(0) - std::cos(angle)),
                            std::abs(pair.second.parts[0].get(0) - std::sin(angle))});
  }
  EXPECT_LT(worst_radius, 3e-7);
  EXPECT_LT(worst_angle, 3e-7);
  EXPECT_NEAR(signed_radius(WordGroup(0U)).parts[0].get(0), 6.66, 0.005);
  EXPECT_LT(signed_radius(WordGroup(0xffffffffU)).parts[0].get(0), 0)
      << "the least radius is not 0, and is signed";
}

TEST(SlowNormals, HaveTheRightFarTails) {
  constexpr std::size_t kEpochs = 1 << 19;
  const std::array thresholds{4.5, 5.0, 5.5, 6.0};
  std::array<double, 4> counts{};
  std::vector<double> values(1 << 13);
  for (std::size_t epoch = 0; epoch < kEpochs; ++epoch) {
    VectorStream({}, Purpose::inputs, epoch).normals(values);
    for (const double x : values) {
      for (std::size_t i = 0; i < counts.size() && std::abs(x) > thresholds[i]; ++i) ++counts[i];
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double expected = 0x1p32 * 2 * normal_cdf(-thresholds[i]);
    EXPECT_TRUE(agrees({counts[i], std::sqrt(expected)}, expected)) << thresholds[i];
  }
}

TEST(ChiSquared, HasTheRightMomentsAndTails) {
  for (const double dof : {1.0, 2.0, 3.0, 8.0, 98.0, 1e4, 1e9}) {
    expect_chi_squared(flattened(lane_rows(lane_keys(kMaxLanes), 1 << 15, dof)), dof);
  }
  for (const double dof : {0.5, 1.0, 2.5, 99.0}) {
    ScalarStream scalar({}, Purpose::start);
    std::vector<double> values(1 << 18);
    for (double& value : values) value = scalar.chi_squared(dof);
    expect_chi_squared(values, dof);
  }
}

TEST(ChiSquared, IsUncorrelatedAcrossLanesAndSteps) {
  auto values = flattened(lane_rows(lane_keys(kMaxLanes), 1 << 13, 8));
  for (double& value : values) value = (value - 8) / 4;
  for (std::size_t lag = 1; lag <= 2 * kMaxLanes; ++lag) expect_uncorrelated(values, lag);
}

TEST(LaneStream, GivesAReplicaTheSameValuesInAnyLane) {
  for (const double dof : {0.0, 1.0, 2.0, 98.0}) {
    const auto crowd = lane_rows(lane_keys(kMaxLanes), 2000, dof);
    const auto few = lane_rows(lane_keys(3, 21), 2000, dof);
    for (std::size_t row = 0; row < few.size(); ++row) ASSERT_EQ(few[row][1], crowd[row][22]);
  }
}

TEST(Streams, DifferWithEveryPartOfTheirKey) {
  std::set<std::vector<double>> distinct;
  for (const StreamKey key :
       {StreamKey{1, 2, 3}, {2, 2, 3}, {1, 3, 3}, {1, 2, 4}, {2, 1, 3}, {3, 2, 1}}) {
    distinct.insert(vector_normals(kPadding, key));
  }
  EXPECT_EQ(distinct.size(), 6);
}

TEST(Streams, UseThreefryAsPublished) {
  // Random123's known answer for a zero key and counter.
  EXPECT_EQ(random_block({0, 0, 0}, Purpose{}, 0, 0)[0], 0x09218ebde6c85537ULL);
  // From its r123::Threefry4x64.
  const std::array<std::uint64_t, 4> expected{0xd3d60a8de8f1a698, 0xa520c004f475d8fb,
                                              0x7ce883c327d5a372, 0x6081daa80eb4befe};
  EXPECT_EQ(random_block({0xfedcba9876543210, 2, 3}, Purpose{4}, 5, 6), expected);
}

TEST(StudentT, HasTheRightMomentsAndTails) {
  std::vector<double> sample(1U << 22U);
  for (const double dof : {2.1, 3.0, 5.0, 30.0, 1e12}) {
    SCOPED_TRACE(dof);
    VectorStream({1, 100, 0}, Purpose::inputs, 0).student_t(dof, sample);
    const boost::math::students_t law(dof);
    for (const double chance : {1e-5, 1e-3, 0.1, 0.45, 0.5, 0.8, 0.99, 1 - 1e-5})
      expect_fraction_above(sample, -quantile(law, chance) * std::sqrt(1 - 2 / dof), chance);
    if (dof < 30) continue;
    EXPECT_TRUE(agrees(average(sample, [](double x) { return x * x; }), 1));
    EXPECT_TRUE(agrees(average(sample, [](double x) { return x * x * x * x; }), 3 + 6 / (dof - 4)));
    for (const std::size_t lag : {1, 8, 16, 64}) {
      std::vector<double> products(sample.size() - lag);
      for (std::size_t i = 0; i < products.size(); ++i)
        products[i] = (sample[i] * sample[i] - 1) * (sample[i + lag] * sample[i + lag] - 1);
      EXPECT_TRUE(agrees(mean_of(products), 0)) << lag;
    }
  }
}

TEST(StudentT, MatchesTheExactTransformOutToItsLastBit) {
  EXPECT_EQ(fine_uniform(Words(0U), Words(0U)).get(0), 0x1p-63F);
  EXPECT_LT(fine_uniform(Words(~0U), Words(~0U)).get(0), 1);
  for (const double dof : {2.001, 3.0, 8.0, 1e3, 1e12}) {
    for (int n = 0; n < 4000; ++n) {
      const auto u = static_cast<float>(std::exp(-43.6 * std::pow(0.996, n)));
      const std::uint32_t angle = 2'654'435'761U * (n + 1);
      const long double exponent = -2 * std::log(static_cast<long double>(u)) / dof;
      const auto exact = static_cast<double>(
          std::sqrt((dof - 2) * std::expm1(exponent)) *
          std::sin(std::numbers::pi_v<long double> * static_cast<std::int32_t>(angle) * 0x1p-32L));
      // The exponent's rounding grows with it.
      ASSERT_NEAR(student_variates(dof, FloatGroup(u), WordGroup(angle)).parts[0].get(0), exact,
                  (5e-7 + 1e-7 * exponent) * std::abs(exact))
          << dof << " " << u;
    }
  }
}

TEST(BitSigns, AreFairAndIndependent) {
  constexpr std::size_t kLength = 304;
  constexpr int kDraws = 20'000;
  VectorStream stream({1, 100, 0}, Purpose::inputs, 0);
  std::vector<double> sample(kLength * kDraws);
  std::vector<double> sums;
  for (std::size_t first = 0; first < sample.size(); first += kLength) {
    const std::span signs = std::span(sample).subspan(first, kLength);
    const std::vector<double> ones(kLength, 1.0);
    const double sum = stream.bit_signs(signs, kLength, {ones.data(), ones.data()}).along[1];
    ASSERT_EQ(sum, std::accumulate(signs.begin(), signs.end(), 0.0));
    sums.push_back(sum / std::sqrt(kLength));
  }
  EXPECT_TRUE(std::ranges::all_of(sample, [](double x) { return std::abs(x) == 1; }));
  EXPECT_TRUE(agrees(mean_of(sums), 0));
  EXPECT_TRUE(agrees(average(sums, [](double x) { return x * x; }), 1));
  EXPECT_TRUE(agrees(average(sums, [](double x) { return x * x * x * x; }), 3 - 2.0 / kLength));
  for (const std::size_t lag : {1, 2, 3, 4, 15, 16, 128, 256, 304}) {
    const double sum =
        std::inner_product(&sample[lag], sample.data() + sample.size(), sample.data(), 0.0);
    EXPECT_TRUE(agrees({sum, std::sqrt(static_cast<double>(sample.size()))}, 0)) << lag;
  }
}

TEST(Normals, DrawnWithTheirFieldsHaveTheBitsOfSeparatePasses) {
  for (std::size_t size = 1; size < 700; size += 1 + size / 9) {
    VectorStream fused({2, 100, 0}, Purpose::inputs, size);
    VectorStream plain = fused;
    const auto next = [size](VectorStream& stream) {
      Vector values(padded(size));
      stream.normals(values);
      std::ranges::fill(std::span(values).subspan(size), 0);
      return values;
    };
    VectorStream others({3, 100, 0}, Purpose::inputs, size);
    const Vector u = next(others);
    const Vector v = next(others);
    for (int step = 0; step < 3; ++step) {
      Vector x(padded(size), 7.0);
      const VectorStream::Dots dots = fused.normals(x, size, {u.data(), v.data()});
      ASSERT_EQ(x, next(plain)) << size;
      ASSERT_EQ(dots.along, (std::array{dot(u, x), dot(v, x)})) << size;
      ASSERT_EQ(dots.with_itself, dot(x, x)) << size;
    }
  }
}

TEST(Uniforms, FillTheOpenInterval) {
  std::vector<double> values(1 << 20);
  VectorStream({}, Purpose::inputs, 0).uniforms(values);
  EXPECT_GT(std::ranges::min(values), 0);
  EXPECT_LT(std::ranges::max(values), 1);
  for (const double x : {0.001, 0.1, 0.5, 0.9, 0.999}) expect_fraction_above(values, x, 1 - x);
}

}  // namespace
}  // namespace learnsweep::test
