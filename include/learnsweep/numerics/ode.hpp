#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace learnsweep {

struct OdeProblem {
  using Sizes = std::function<void(std::span<const double> state, std::span<double> sizes)>;

  std::function<void(double time, std::span<const double> state, std::span<double> rate)> rate;
  std::vector<double> start;  ///< at time 0
  double relative_tolerance = 1e-9;
  double absolute_tolerance = 1e-12;
  /// Optional. A component's error is judged against its size plus this scale, so that one which is
  /// small beside the others is not resolved below their rounding errors.
  Sizes scales;
  /// Optional. A distance over which the rate is smooth in each component. Derivatives are
  /// differences over a small part of the component's size plus this.
  Sizes reaches;
  /// The ascending times at which the rate changes abruptly. A step ends at each. Otherwise an
  /// episode shorter than a step can be missed; a step is at most 1, or an eighth of the time.
  std::vector<double> jumps;
  /// Each step first moves each component up or down by this part of its size plus its reach. The
  /// signs look random, and are the same in every run. It shows what rounding can do to a solution.
  double jitter = 0;
};

/// Why a solution goes no further.
enum class OdeEnd : std::uint8_t {
  none,
  blown_up,   ///< it passed 10¹⁰⁰, or has a pole
  undefined,  ///< the rate is not a number just beyond
  stalled,    ///< no step is short enough
  exhausted,  ///< it took too many steps
};

/// Follows a solution step by step: with Dormand and Prince's explicit method, and with an implicit
/// one where that is faster. A state at rest is still followed, in ever longer steps.
class OdeSolver {
 public:
  explicit OdeSolver(OdeProblem problem);
  ~OdeSolver();
  OdeSolver(const OdeSolver&) = delete;
  OdeSolver& operator=(const OdeSolver&) = delete;

  /// Takes one step. False if the solution has ended.
  bool advance();
  /// Steps until `time` is covered. False if the solution ends before.
  bool reach(double time);

  [[nodiscard]] double time() const;
  [[nodiscard]] OdeEnd end() const;
  /// The solution at a time within the last step. Asking does not alter later steps.
  [[nodiscard]] std::vector<double> at(double time) const;

 private:
  class Steps;
  std::unique_ptr<Steps> steps_;
};

/// The solution at the ascending `times`. The list is shorter than `times` if the solution ends
/// before. A value does not depend on which other times are asked for.
std::vector<std::vector<double>> solve_ode(const OdeProblem& problem,
                                           std::span<const double> times);

}  // namespace learnsweep
