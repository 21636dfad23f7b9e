#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "formula/program.hpp"

namespace learnsweep::formula {

/// The smooth quantities at whose zeros a formula jumps. Empty unless it is constant between those.
std::vector<Id> boundaries_of(Graph& graph, Id root);

/// Averages such a formula exactly along parallel lines, over a standard normal distance t. However
/// thin or remote a region is, every line that crosses it then gives its probability.
class LineMean {
 public:
  /// Variable i moves by direction[i]·t, as far as t = ±`reach`.
  LineMean(const Graph& graph, Id root, std::span<const Id> boundaries,
           std::vector<double> direction, double reach);

  /// For a line through each lane's variables: the means of the formula and of its size.
  void operator()(std::span<const Lanes> origins, Lanes& means, Lanes& sizes);

 private:
  struct Probe {
    std::size_t line;
    double at;
    double value = 0;
  };
  /// A stretch of a line in which a boundary changes its sign, or comes near to that.
  struct Bracket {
    Probe low;
    Probe high;
    int rounds = 0;
    bool low_stayed = false;  ///< in the last round
  };

  void evaluate(const Program& program, std::span<Probe> probes);
  void scan(const Program& boundary);
  void narrow(const Program& boundary);
  void follow(Bracket bracket, const Probe& probe);
  void keep_if_suspect(const Probe& low, const Probe& high, double bend, int rounds);

  Program formula_;
  std::vector<Program> boundaries_;
  std::vector<double> direction_;
  double reach_;
  std::span<const Lanes> origins_;
  std::vector<Lanes> variables_;
  std::vector<const double*> arrays_;
  std::vector<Bracket> brackets_;
  std::vector<Probe> cuts_;
};

}  // namespace learnsweep::formula
