#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formula/graph.hpp"
#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

class Target;

/// What a formula of `measure` may name besides keys, for any model. A name that ends in 1 stands
/// for all numbers there, and one with indices for all indices.
std::vector<std::string> measure_variables(const Catalog& catalog);

/// The datasets of the entries of `measure`: for each, its history, theory and predicted variance.
std::vector<QuantitySpec> measure_specs(const std::map<std::string, std::string>& formulas);

/// `point`, which may have keys of the sweep's own, with the defaults that its model has taken.
Point with_defaults(Point point, const Model& model);

/// The user's own observables, for one point. Threads may share it.
class Measures {
 public:
  /// `process` must outlive it. `point` has the sweep's own keys too.
  Measures(const Catalog& catalog, const Process& process, Point point,
           const std::map<std::string, std::string>& formulas);

  /// Those of `measure_specs` that the point provides.
  [[nodiscard]] const std::vector<Quantity>& quantities() const { return quantities_; }
  /// For each entry that has no meaning at this point: what is wrong with it.
  [[nodiscard]] const std::map<std::string, formula::Mistake>& mistakes() const {
    return mistakes_;
  }
  /// A sentence on those that are only approximate; empty if none is.
  [[nodiscard]] std::string caveat() const;
  /// The time of one recording, on the reference machine.
  [[nodiscard]] double seconds() const { return seconds_; }

  /// Calls `observe` with a recorder that also takes what the formulas need, and then sets those
  /// of them that `recorder` wants.
  void record(const Recorder& recorder, double alpha,
              const std::function<void(const Recorder&)>& observe) const;

 private:
  struct Entry {
    std::string name;
    formula::Formula formula;
  };
  class Reading;

  void try_out(const Catalog& catalog, const Entry& entry);
  void need(Quantity quantity);

  const Process& process_;
  const Target* target_ = nullptr;  ///< null for a model that is not built on one
  Point point_;
  std::vector<Entry> entries_;
  std::vector<Quantity> inputs_;
  std::vector<Quantity> quantities_;
  std::map<std::string, formula::Mistake> mistakes_;
  std::vector<std::string> sampled_;
  double seconds_ = 0;
  bool needs_state_ = false;
};

}  // namespace learnsweep
