// The perceptron rule with a margin κ: F = y if y·h < κ, and otherwise 0.
#include <vector>

#include <learnsweep/cli/program.hpp>
#include <learnsweep/models/rule.hpp>

using learnsweep::Pack;

struct MarginRule {
  explicit MarginRule(learnsweep::Keys& keys) : margin(keys.number("kappa")) {}

  Pack operator()(const Pack& h, const Pack& y) const {
    return select(y * h < Pack(margin), y, Pack(0.0));
  }

  // Where F jumps, for the theory's quadrature.
  [[nodiscard]] std::vector<double> kinks() const { return {-margin, margin}; }

  double margin;
};

int main(int argc, char** argv) {
  learnsweep::Catalog catalog = learnsweep::standard_catalog();
  catalog.add(learnsweep::KeySpec{.name = "kappa",
                                  .meaning = "the margin below which an example is learnt",
                                  .fallback = 1.0,
                                  .bounds = learnsweep::kNonNegative});
  learnsweep::add_rule<MarginRule>(catalog, "margin", "F = y if y h < kappa, and otherwise 0");
  return learnsweep::run_program(argc, argv, catalog);
}
