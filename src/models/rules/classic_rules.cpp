#include "learnsweep/models/rule.hpp"
#include "models/rules/entries.hpp"

namespace learnsweep {
namespace {

/// Reents and Urbanczik's equation (1).
struct PerceptronRule {
  static constexpr bool kIsTried = true;

  /// (y − sign h)/2, with little left to do once h is known.
  Pack operator()(const Pack& h, const Pack& y) const {
    return select(h > Pack(0.0), 0.5 * (y - 1.0), select(h < Pack(0.0), 0.5 * (y + 1.0), 0.5 * y));
  }
};

struct HebbRule {
  static constexpr bool kIsLinear = true;
  static constexpr bool kIsTried = true;

  Pack operator()(const Pack& /*h*/, const Pack& y) const { return y; }
};

struct AdatronRule {
  static constexpr bool kIsTried = true;

  Pack operator()(const Pack& h, const Pack& y) const {
    return select(y * h < Pack(0.0), -h, Pack(0.0));
  }
};

}  // namespace

void add_classic_rules(Catalog& catalog) {
  add_rule<PerceptronRule>(catalog, "perceptron", "F = (y - sign h)/2: learns from mistakes");
  add_rule<HebbRule>(catalog, "hebb", "F = y", {"classification", "regression"});
  add_rule<AdatronRule>(catalog, "adatron", "F = -h on a mistake, and otherwise 0");
}

}  // namespace learnsweep
