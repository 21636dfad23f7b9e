#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "learnsweep/engines/setup.hpp"

namespace learnsweep {

/// A results file gives every point room for the most replicas, all the times and the largest
/// matrices. This counts how much of that room stays empty.
class Padding {
 public:
  explicit Padding(const Protocol& protocol) : times_(protocol.alpha) {}

  /// Only the quantities of `setup` matter, and not its steps.
  void add(const Request& request, const Setup& setup);

  /// With the remedies, if most of a file that is large enough to matter is padding.
  [[nodiscard]] std::optional<std::string> warning() const;

 private:
  struct Dataset {
    QuantitySpec::Scope scope = QuantitySpec::Scope::history;
    std::vector<std::size_t> extents;  ///< the largest
    double own_elements = 0;           ///< of one recording, summed over the points
    double filled = 0;                 ///< numbers that the points provide
  };

  [[nodiscard]] std::vector<std::string> remedies(double total) const;
  /// The numbers in a dataset that has so many elements in one recording of all points.
  [[nodiscard]] double numbers(const Dataset& dataset, double elements) const;
  [[nodiscard]] double room(const Dataset& dataset) const;

  std::vector<double> times_;
  std::map<std::string, Dataset> datasets_;
  double points_ = 0;
  double most_replicas_ = 0;
  double all_replicas_ = 0;
  double all_times_ = 0;
};

}  // namespace learnsweep
