#pragma once

#include <cstddef>
#include <vector>

#include "models/core/schedule.hpp"
#include "models/update/stepping.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// A memory is short if it lasts no longer than this in alpha.
inline constexpr double kShortLag = 0.02;

/// A linear optimiser and the averaging, as the theory sees them. Each student has several *sets*
/// of vectors: itself, its memories, and last its average. A memory is held in units in which it is
/// about the way that it has still to move its student.
class LinearUpdate {
 public:
  /// The optimiser is linear, if there is one. `size` is N.
  LinearUpdate(Stepping stepping, double size);

  /// What is left as the updates shrink. Each short memory is taken to be always at rest, so that
  /// it passes on at once what it receives.
  [[nodiscard]] LinearUpdate slow_part() const;

  [[nodiscard]] std::size_t memories() const { return kept_.size() - 1; }
  [[nodiscard]] bool averages() const { return stepping_.averaging != nullptr; }
  [[nodiscard]] std::size_t sets() const { return kept_.size() + (averages() ? 1 : 0); }
  /// Those of the slow part.
  [[nodiscard]] std::size_t lasting_sets() const {
    return scales_.size() - short_.size() + (averages() ? 1 : 0);
  }

  /// One update's change of each set over its length h = batch/N, before decay, constraint and
  /// averaging. There is a row for each set, and a column for each set and then for the batch's sum
  /// of forces times x/(N h). The forces hold `eta`; the schedule and the rate's decay are
  /// `factor`.
  [[nodiscard]] Matrix rates(double alpha, double eta, double factor) const;
  /// The share by which the average then moves to the student, over h.
  [[nodiscard]] double averaging_rate(double alpha) const;
  void add_jumps(Timetable& timetable, double horizon) const;

  /// The time in alpha over which a batch takes effect through the short memories.
  [[nodiscard]] double lag() const { return lag_; }
  /// The slow part is good at times far beyond this.
  [[nodiscard]] double delay() const;
  /// By how much the optimiser multiplies a steady force; roughly, unless `is_steady`.
  [[nodiscard]] double gain() const { return gain_; }
  /// Whether the optimiser sees only the forces, and in the same way at all times.
  [[nodiscard]] bool is_steady() const { return is_steady_; }
  /// Whether all its memories fade.
  [[nodiscard]] bool forgets() const { return forgets_; }
  [[nodiscard]] bool has_short_memory() const { return !short_.empty(); }
  /// Whether the slow part does nothing but multiply the forces by the gain.
  [[nodiscard]] bool ends_as_gain() const { return is_steady_ && lasting_sets() == 1; }
  /// Whether a coefficient swings between one update and the next, even after many of them.
  [[nodiscard]] bool flickers() const { return flickers_; }

 private:
  [[nodiscard]] bool finds_flicker() const;
  [[nodiscard]] double update_at(double alpha) const;
  [[nodiscard]] Matrix coefficients_at(double alpha) const;
  /// `rates` for the student and the kept memories, with `eta` and `factor` at 1.
  [[nodiscard]] Matrix mixing(double alpha) const;
  void find_scales(double size);
  void find_short_memories(const std::vector<Matrix>& samples);

  Stepping stepping_;
  double step_;  ///< h
  // Here the student is number 0, and its memories follow.
  std::vector<double> scales_{1};
  std::vector<std::size_t> kept_{0};
  std::vector<std::size_t> short_;
  bool is_slow_part_ = false;
  bool is_steady_ = true;
  bool forgets_ = true;
  bool flickers_ = false;
  double lag_;
  double gain_ = 1;
  Matrix first_mixing_{0, 0};
};

}  // namespace learnsweep
