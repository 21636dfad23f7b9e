#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "formula/kernels.hpp"
#include "learnsweep/numerics/lanes.hpp"

namespace learnsweep::formula {

/// Computes formulas on arrays. Each operation is dispatched once for all lanes, which makes an
/// interpreter nearly as fast as compiled code. Threads may share it.
class Program {
 public:
  Program(const Graph& graph, std::span<const Id> results);
  Program(const Graph& graph, Id result) : Program(graph, std::span(&result, 1)) {}

  /// For up to kMaxLanes elements. There is a padded array for each variable up to the highest in
  /// use, and a separate one for each result.
  void run(std::size_t count, std::span<const double* const> variables,
           std::span<double* const> results) const;
  void run(std::size_t count, std::initializer_list<const double*> variables,
           std::initializer_list<double*> results) const {
    run(count, std::span(variables), std::span(results));
  }

  /// The time for one element, on the reference machine.
  [[nodiscard]] double nanoseconds() const { return nanoseconds_; }

 private:
  struct Place {
    enum Kind : std::uint32_t { variable, result, constant, scratch };

    Kind kind = constant;
    std::uint32_t index = 0;
  };

  struct Instruction {
    Kernel::Function run;
    Place out;
    std::array<Place, 3> in;
  };

  std::vector<Instruction> instructions_;
  std::vector<Lanes> constants_;
  std::uint32_t scratch_size_ = 0;
  double nanoseconds_ = 0;
};

/// Evaluates a program with one result on long arrays, with most variables held fixed.
class Sampler {
 public:
  /// `program` must outlive it.
  Sampler(const Program& program, std::size_t variables);

  /// Variable i is origin[i] + t·direction[i], for each t of `places`.
  [[nodiscard]] std::span<const double> along(std::span<const double> origin,
                                              std::span<const double> direction,
                                              std::span<const double> places);

 private:
  const Program& program_;
  std::vector<Lanes> values_;
  std::vector<const double*> arrays_;
  std::vector<double> results_;
};

}  // namespace learnsweep::formula
