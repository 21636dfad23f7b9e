#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formula/program.hpp"
#include "models/measure/measures.hpp"

namespace learnsweep {

inline constexpr const char* kStopTime = "alpha_stop";
inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

void add_condition_keys(Catalog& catalog);
/// The time between two tests of a point's condition, around `alpha`.
double stop_resolution(const Point& point, double alpha);

/// The key `until`, for one point. Threads may share it.
class Condition {
 public:
  /// Null if the point has none. `point` has the sweep's own keys too, and the model's process must
  /// outlive the result. Throws a Refusal.
  static std::shared_ptr<const Condition> of(const Catalog& catalog, const Model& model,
                                             const Point& point);
  Condition(const Catalog& catalog, const Model& model, const Point& point);

  /// The first later step at which it is tested, or kNever.
  [[nodiscard]] std::int64_t test_after(std::int64_t step) const;
  /// With the very numbers that a recording would store. It throws if they leave it undecided,
  /// since no later stop would be known to be the first.
  [[nodiscard]] bool holds(double alpha, const std::function<void(const Recorder&)>& observe) const;
  /// The time of all its tests in so many steps, on the reference machine.
  [[nodiscard]] double seconds(std::int64_t steps) const;

  /// Rules it out in all lanes at once, far faster than `holds`.
  class Screen {
   public:
    /// 0 in the lanes where it is sure not to hold.
    const Lanes& values(std::size_t lanes, std::int64_t step);

   private:
    friend class Condition;

    const Condition* condition_ = nullptr;
    std::vector<LaneStates::Reader> readers_;  ///< null for alpha
    std::vector<Lanes> variables_;             ///< and last the result
    std::vector<const double*> arrays_;
  };
  /// Empty if `states`, which must outlive it, have no reader for one of its variables.
  [[nodiscard]] std::optional<Screen> screen(const LaneStates& states) const;

 private:
  void compile(const Point& point);

  const Process& process_;
  Engine engine_;
  Measures measures_;
  double batch_ = 1;
  double early_steps_ = 0;  ///< up to here the gaps between tests grow with the time
  double interval_ = 1;     ///< in steps, from there on
  bool may_lack_estimate_ = false;
  std::vector<std::string> variables_;
  std::optional<formula::Program> program_;  ///< empty if the formula has a mean
};

}  // namespace learnsweep
