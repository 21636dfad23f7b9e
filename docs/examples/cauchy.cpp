// Labels y = sign(h + noise·z) with z from the Cauchy distribution, inverted with probability flip.
#include <cmath>
#include <memory>
#include <numbers>

#include <learnsweep/cli/program.hpp>
#include <learnsweep/models/likelihood.hpp>

class Cauchy final : public learnsweep::Likelihood {
 public:
  Cauchy(double noise, double flip) : noise_(noise), flip_(flip) {}

  [[nodiscard]] double log_density(double y, double h) const override {
    return std::log(flip_ + (1 - 2 * flip_) * std::atan2(noise_, -y * h) / std::numbers::pi);
  }

  [[nodiscard]] double width() const override { return noise_; }

 private:
  double noise_;
  double flip_;
};

int main(int argc, char** argv) {
  learnsweep::Catalog catalog = learnsweep::standard_catalog();
  catalog.add(learnsweep::LikelihoodEntry{
      .name = "cauchy",
      .summary = "y = sign(b + noise z), with Cauchy z",
      .build = [](double noise, double flip) { return std::make_unique<Cauchy>(noise, flip); }});
  return learnsweep::run_program(argc, argv, catalog);
}
