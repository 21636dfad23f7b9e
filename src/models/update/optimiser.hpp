#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "learnsweep/models/keys.hpp"
#include "models/update/space.hpp"
#include "models/update/time_formulas.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// The key `optimiser`: for each weight, a value and new memories from the old ones, w and g.
/// Those are its *inputs*, in that order, and its *results* are the memories and then the value.
class Optimiser {
 public:
  /// The formulas that have names.
  static const std::map<std::string, std::string>& named();
  /// Null if the value is g itself. Throws a Refusal.
  static std::shared_ptr<const Optimiser> read(Keys& keys);

  /// The variables of `graph` are t, alpha and then the inputs.
  Optimiser(formula::Graph graph, std::span<const formula::Id> results,
            std::vector<std::string> memory_names);

  /// Memories that cannot affect the value are not counted, or kept.
  [[nodiscard]] std::size_t memories() const { return memory_names_.size(); }
  [[nodiscard]] std::span<const std::string> memory_names() const { return memory_names_; }
  /// Whether each result is a sum of the inputs, with factors that may depend on time.
  [[nodiscard]] bool is_linear() const { return factors_ > 0; }
  [[nodiscard]] bool depends_on_time() const { return timing_->depends_on_time(); }
  /// Those factors, with a row for each result.
  [[nodiscard]] Matrix coefficients(double t, double alpha) const;

  /// All that is the same for every weight: any factors by rows, and then the program's parameters.
  [[nodiscard]] const TimeFormulas& timing() const { return *timing_; }
  [[nodiscard]] std::size_t factors() const { return factors_; }
  /// Its variables are the inputs, and then those parameters.
  [[nodiscard]] const formula::Program& program() const { return *program_; }

 private:
  std::vector<std::string> memory_names_;
  std::size_t factors_ = 0;
  std::unique_ptr<const TimeFormulas> timing_;
  std::unique_ptr<const formula::Program> program_;
};

}  // namespace learnsweep
