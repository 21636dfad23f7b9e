#include <numbers>

#include "models/posterior_tools.hpp"

namespace learnsweep::posterior_tools {
namespace {

std::unique_ptr<Likelihood> built(const char* name, double noise, double flip = 0) {
  return catalog().find_likelihood(name)->build(noise, flip);
}

/// Another likelihood with its closed forms hidden.
class Bare final : public Likelihood {
 public:
  explicit Bare(const Likelihood& whole) : whole_(whole) {}
  [[nodiscard]] double log_density(double label, double field) const override {
    return whole_.log_density(label, field);
  }
  [[nodiscard]] bool classifies() const override { return whole_.classifies(); }
  [[nodiscard]] double width() const override { return whole_.width(); }

 private:
  const Likelihood& whole_;
};

/// A kink at y = h.
class Laplace final : public Likelihood {
 public:
  [[nodiscard]] double log_density(double label, double field) const override {
    return -std::abs(label - field) - std::numbers::ln2;
  }
  [[nodiscard]] bool classifies() const override { return false; }
};

void expect_same_averages(const Likelihood& whole) {
  const Bare bare(whole);
  const double label = whole.classifies() ? -1 : 0.3;
  const double centre = whole.classifies() ? 0 : label;
  for (const double variance : {0.0, 1e-14, 1e-7, 1e-4, 0.01, 0.06, 0.2, 0.3, 1.0, 30.0}) {
    const double spread = std::hypot(std::sqrt(variance), whole.width());
    if (spread == 0) continue;
    for (const double z : {-40.0, -12.0, -5.0, -1.3, 0.0, 0.4, 2.5, 7.0, 12.0, 40.0}) {
      SCOPED_TRACE(testing::Message()
                   << "width " << whole.width() << " v " << variance << " z " << z);
      const Evidence expected = whole.averaged(label, centre + z * spread, variance);
      const Evidence found = bare.averaged(label, centre + z * spread, variance);
      EXPECT_NEAR(found.log, expected.log, 1e-9 * (1 + std::abs(expected.log)));
      EXPECT_NEAR(found.g1 * spread, expected.g1 * spread, 1e-8 * (1 + std::abs(z)));
      EXPECT_NEAR(found.g2 * spread * spread, expected.g2 * spread * spread,
                  1e-7 * (1 + std::abs(z)));
    }
  }
}

TEST(LikelihoodQuadrature, MatchesTheClosedAndFastForms) {
  for (const double noise : {1e-4, 0.5, 3.0}) {
    expect_same_averages(*built("linear", noise));
    for (const double flip : {0.0, 0.1}) {
      expect_same_averages(*built("perceptron", noise, flip));
      expect_same_averages(*built("logistic", noise, flip));
    }
  }
}

TEST(LikelihoodQuadrature, ServesAStep) {
  expect_same_averages(*built("perceptron", 0, 0));
  expect_same_averages(*built("perceptron", 0, 0.1));
}

TEST(LikelihoodQuadrature, ServesAKink) {
  for (const double deviation : {0.05, 0.5, 4.0}) {
    for (const double field : {0.0, 0.02, 0.7, -3.0}) {
      const auto side = [&](double h) {
        return std::exp(deviation * deviation / 2 - h) *
               std::erfc((deviation - h / deviation) / std::numbers::sqrt2) / 4;
      };
      const double z = side(field) + side(-field);
      const Evidence found = Laplace().averaged(0, field, deviation * deviation);
      EXPECT_NEAR(found.log, std::log(z), 1e-9);
      EXPECT_NEAR(found.g1, (side(-field) - side(field)) / z, 1e-8);
    }
  }
}

TEST(LikelihoodQuadrature, DrawsRealLabelsByTheInverseDistribution) {
  for (const double uniform : {1e-9, 0.01, 0.3, 0.5, 0.8, 0.9999}) {
    const double offset = uniform < 0.5 ? std::log(2 * uniform) : -std::log(2 - 2 * uniform);
    EXPECT_NEAR(Laplace().label(2, {.uniform = uniform}), 2 + offset, 1e-6);
  }
}

TEST(LikelihoodQuadrature, OutcomesHaveTheMomentsOfTheLabel) {
  for (const double variance : {0.0, 0.5}) {
    double mass = 0;
    double spread = 0;
    for (const Node& node : Laplace().outcomes(2, variance)) {
      mass += node.weight;
      spread += node.weight * std::pow(node.x - 2, 2);
    }
    EXPECT_NEAR(mass, 1, 1e-8);
    EXPECT_NEAR(spread, 2 + variance, 1e-7);
  }
}

TEST(Logistic, SlopesAreThoseOfTheAverage) {
  for (const double flip : {0.0, 0.2}) {
    const auto logistic = built("logistic", 0.4, flip);
    Lanes label;
    Lanes field;
    Lanes variance;
    Lanes g1;
    Lanes g2;
    constexpr std::size_t kCount = 27;
    for (std::size_t i = 0; i < kCount; ++i) {
      label[i] = i % 2 == 0 ? 1 : -1;
      field[i] = std::pow(static_cast<double>(i) / 2 - 6, 3);
      variance[i] = static_cast<double>(i % 3) / 7;
    }
    logistic->slopes({kCount, label.value, field.value, variance.value, g1.value, g2.value});
    for (std::size_t i = 0; i < kCount; ++i) {
      const Evidence expected = logistic->averaged(label[i], field[i], variance[i]);
      EXPECT_NEAR(g1[i], expected.g1, 1e-13);
      EXPECT_NEAR(g2[i], expected.g2, 1e-13);
    }
  }
}

TEST(Logistic, BothEnginesDrawLabelsWithItsProbability) {
  const auto logistic = built("logistic", 0.4, 0.1);
  ScalarStream stream({}, Purpose::label_noise);
  Lanes fields;
  LaneExample example{.lanes = kMaxLanes, .along = {&fields, 1}};
  Numbers positive;
  for (int round = 0; round < 4000; ++round) {
    for (std::size_t i = 0; i < kMaxLanes; ++i) {
      fields[i] = 0.5;
      example.uniform[i] = stream.uniform();
      example.flip[i] = stream.uniform();
    }
    Lanes labels;
    logistic->labels(example, labels);
    for (std::size_t i = 0; i < kMaxLanes; ++i) {
      ASSERT_EQ(labels[i], logistic->label(0.5, {0, example.uniform[i], example.flip[i]}));
      positive.push_back((labels[i] + 1) / 2);
    }
  }
  EXPECT_TRUE(agrees(Mean::of(positive), 0.1 + 0.8 / (1 + std::exp(-1.25))));
}

}  // namespace
}  // namespace learnsweep::posterior_tools
