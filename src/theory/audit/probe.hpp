#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep {

using Order = std::vector<double>;

/// Order parameters at a time.
struct Situation {
  double alpha;
  Order order;
};

double norm(std::span<const double> vector);

/// Takes single steps of a model from chosen order parameters: by its reduced step if it has one,
/// and otherwise on the full vectors.
class StepProbe {
 public:
  /// With N at least `size`: more if the model needs that.
  StepProbe(const Catalog& catalog, const Point& point, double size, std::uint64_t seed);
  ~StepProbe();

  [[nodiscard]] const Process& process() const { return *model_.process; }
  [[nodiscard]] double size() const { return static_cast<double>(process().size()); }
  [[nodiscard]] bool reduced() const { return model_.engine == Engine::reduced; }
  [[nodiscard]] const Order& start() const { return start_; }
  /// The nearest time at which a step is taken.
  [[nodiscard]] double step_time(double alpha) const;
  /// `wanted` samples, or fewer if the model has so many order parameters that they cost too much.
  [[nodiscard]] std::size_t affordable(std::size_t wanted) const;

  /// The order parameters of the state that the model builds for `order`, if it builds one.
  std::optional<Order> nearest(const Order& order);

  /// Makes the next sample begin with the first example again.
  void rewind();
  /// Calls `take` with the increment F of equation (9), for about `count` independent examples.
  void sample(const Situation& from, std::size_t count,
              const std::function<void(std::span<const double>)>& take);

  class Stepper;

 private:
  Model model_;
  std::unique_ptr<Stepper> stepper_;
  Order start_;
};

}  // namespace learnsweep
