#pragma once

#include <string>
#include <vector>

#include "formula/graph.hpp"

namespace learnsweep {

/// A student's unit and what it is to learn, in one graph.
struct UnitAndLabel {
  formula::Graph graph;
  formula::Id unit = 0;         ///< g, of variable 0
  formula::Id label = 0;        ///< of each teacher's field at unit length, and then of alpha
  std::vector<double> lengths;  ///< of the teachers
  bool orthogonal = true;
  bool additive = false;  ///< the label is a sum of one term for each teacher
  double last_time = 0;
};

/// Which changes of sign leave a student's function or its teacher's the same. The vectors have an
/// element for each teacher.
struct Symmetry {
  std::vector<bool> mirrored;  ///< whether B → −B leaves the task the same
  /// The signs of the covariances of the label with the odd and the even part of g(b).
  std::vector<int> odd;
  std::vector<int> even;
  int parity = 0;        ///< 1 if g is even, −1 if it is odd, and otherwise 0
  bool alike = false;    ///< whether the teachers all play the same part
  std::string obstacle;  ///< why there is no time of escape; empty if there is one
};

/// Nothing is assumed from a name: the formulas are evaluated, and a symmetry must hold to
/// rounding. Throws std::domain_error if one of their values is not finite.
Symmetry symmetry_of(const UnitAndLabel& network);

}  // namespace learnsweep
