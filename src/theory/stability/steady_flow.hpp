#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/process.hpp"
#include "theory/stability/ties.hpp"

namespace learnsweep::stability {

/// All the coordinates of a flow.
using Place = std::vector<double>;

/// The work that one search may take, in nominal seconds.
class Allowance {
 public:
  struct Spent : std::exception {};

  void spend(double seconds) {
    if ((used_ += seconds) > kSeconds) throw Spent();
  }
  void renew() { used_ = 0; }

 private:
  static constexpr double kSeconds = 30;
  double used_ = 0;
};

/// A flow that does not depend on time, with the geometry of its states.
class SteadyFlow {
 public:
  /// The flow's process and `allowance` outlive it.
  SteadyFlow(std::unique_ptr<Flow> flow, Allowance& allowance);

  /// Null if the process has no such flow, with a sentence in `obstacle`.
  static std::unique_ptr<SteadyFlow> of(const Process& process, Allowance& allowance,
                                        std::string& obstacle);

  [[nodiscard]] const Flow& flow() const { return *flow_; }
  [[nodiscard]] Allowance& allowance() const { return allowance_; }
  /// The same with other nodes; null if its averages are exact.
  [[nodiscard]] const SteadyFlow* with_other_nodes() const;
  [[nodiscard]] const Place& start() const { return start_; }
  /// Whether its averages are sampled so coarsely that small differences mean nothing.
  [[nodiscard]] bool is_coarse() const { return flow_->roughness().relative >= 1e-5; }

  [[nodiscard]] std::vector<double> rates(const Place& at, double alpha = 0) const;
  /// How far each invariant is from its first value, relative to that.
  [[nodiscard]] std::vector<double> violations(const Place& at) const;
  [[nodiscard]] double observable(const char* name, const Place& at) const;

  /// The size of each coordinate. Distances and derivatives are in these units.
  [[nodiscard]] std::vector<double> units(const Place& at) const;
  [[nodiscard]] double distance(const Place& from, const Place& to) const;
  /// A direction that leads from any state into the interior. Each `variant` gives another.
  [[nodiscard]] std::vector<double> inward(unsigned variant) const;
  /// A direction without any symmetry, which tends inward.
  [[nodiscard]] std::vector<double> askew(unsigned variant) const;
  /// `at`, moved by so many units along a direction, and then to the nearest state.
  [[nodiscard]] Place moved(const Place& at, double size, std::span<const double> direction) const;
  [[nodiscard]] Place nearest_state(Place at) const;
  /// For each coordinate, the share of a unit by which it can be expected to change. That is small
  /// for a short memory, whose slopes would otherwise hide those of the slow coordinates.
  [[nodiscard]] const std::vector<double>& mobilities() const;
  /// For each coordinate, how fast its rate changes over a modest distance around `at`.
  [[nodiscard]] std::vector<double> paces(const Place& at) const;

 private:
  [[nodiscard]] bool depends_on_time() const;

  std::unique_ptr<Flow> flow_;
  Allowance& allowance_;
  Place start_;
  std::vector<Flow::Gram> grams_;
  std::vector<double> held_;
  mutable std::vector<double> mobilities_;
  mutable std::unique_ptr<SteadyFlow> other_;
};

/// Watches a flow's rates along a path for signs that its ties do not hold.
class TieCheck {
 public:
  TieCheck(const SteadyFlow& flow, const Place& start) : flow_(flow), paces_(flow.paces(start)) {}

  /// Splits the groups whose rates differ at this place by more than the averages' errors. Returns
  /// whether any did.
  bool loosen(Ties& ties, const Place& at);

 private:
  const SteadyFlow& flow_;
  std::vector<double> paces_;
  double noise_ = 1e-10;  ///< relative to the paces
};

}  // namespace learnsweep::stability
