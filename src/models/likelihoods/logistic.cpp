// P(y|h) = flip + (1 − 2 flip) / (1 + exp(−y h / noise))
#include <algorithm>
#include <cmath>
#include <memory>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/models/likelihood.hpp"

namespace learnsweep {
namespace {

class Logistic final : public Likelihood {
 public:
  Logistic(double noise, double flip) : noise_(noise), flip_(flip) {}

  [[nodiscard]] double width() const override { return noise_; }

  [[nodiscard]] double log_density(double label, double field) const override {
    const double margin = field == 0 ? 0 : label * field / noise_;
    if (flip_ > 0) return std::log(flip_ + (1 - 2 * flip_) / (1 + std::exp(-margin)));
    return std::min(margin, 0.0) - std::log1p(std::exp(-std::abs(margin)));
  }

 private:
  double noise_;
  double flip_;
};

}  // namespace

void add_logistic(Catalog& catalog) {
  catalog.add(LikelihoodEntry{
      .name = "logistic",
      .summary =
          "y = 1 with probability 1/(1 + exp(-b/noise)), then inverted with probability flip",
      .build = [](double noise, double flip) { return std::make_unique<Logistic>(noise, flip); }});
}

}  // namespace learnsweep
