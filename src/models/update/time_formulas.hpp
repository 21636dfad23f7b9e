#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formula/program.hpp"

namespace learnsweep {

/// When a system's updates come.
struct UpdateTimes {
  double size;
  std::int64_t batch;

  /// t, for the update whose batch begins at `step`.
  [[nodiscard]] std::int64_t number(std::int64_t step) const {
    return (batch == 1 ? step : step / batch) + 1;
  }
  [[nodiscard]] double alpha(std::int64_t number) const {
    return static_cast<double>((number - 1) * batch) / size;
  }
};

/// Formulas of the update's number t and its time alpha, which are the variables 0 and 1.
class TimeFormulas {
 public:
  TimeFormulas(formula::Graph graph, std::vector<formula::Id> results);

  [[nodiscard]] const formula::Graph& graph() const { return graph_; }
  [[nodiscard]] std::span<const formula::Id> results() const { return results_; }
  [[nodiscard]] bool depends_on_time() const { return depends_on_time_; }
  [[nodiscard]] std::vector<double> at(double t, double alpha) const;

  /// Works out many updates at once, which makes them nearly free.
  class Cursor {
   public:
    Cursor(const TimeFormulas& formulas, UpdateTimes times);

    /// False if `values` are still those of the last call.
    bool turn_to(std::int64_t number) {
      if (first_ != 0 && !formulas_.depends_on_time_) return false;
      if (first_ == 0 || static_cast<std::uint64_t>(number - first_) >= kMaxLanes) fill(number);
      for (std::size_t n = 0; n < values.size(); ++n)
        values[n] = table_[n][static_cast<std::size_t>(number - first_)];
      return true;
    }

    std::vector<double> values;

   private:
    void fill(std::int64_t number);

    const TimeFormulas& formulas_;
    UpdateTimes times_;
    std::vector<Lanes> table_;
    std::vector<double*> rows_;
    std::int64_t first_ = 0;
  };

 private:
  formula::Graph graph_;
  std::vector<formula::Id> results_;
  formula::Program program_;
  bool depends_on_time_;
};

}  // namespace learnsweep
