#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/catalog/formulas.hpp"
#include "models/update/links.hpp"

namespace learnsweep {
namespace {

/// A linear optimiser becomes part of the move, which any space can make. Any other is worked out
/// weight by weight, as are the student's scalars.
class OptimiserLink final : public Link {
 public:
  OptimiserLink(const Stepping& stepping, double size, const LinkPlace& place)
      : optimiser_(*stepping.optimiser),
        memories_(optimiser_.memories()),
        rate_(stepping.rate),
        times_{size, stepping.batch},
        timing_(optimiser_.timing(), times_),
        parameters_(timing_.values.size() - optimiser_.factors()),
        fresh_(memories_),
        scalar_values_(place.blank_scalars()),
        variables_(memories_ + 2) {
    for (const LaneTable& blank : scalar_values_)
      remembered.insert(remembered.end(), memories_, blank);
    remembered.emplace_back(1);  // this spare number tells these states from released ones
    for (const Lanes& parameter : parameters_) variables_.push_back(&parameter[0]);
    for (Lanes& result : fresh_) results_.push_back(&result[0]);
    results_.emplace_back();
    take_rate(0);
  }

  bool prepare(Space& space, Move& move) override {
    number_ = times_.number(move.step);
    if (timing_.turn_to(number_)) take_timing();
    // Rules put eta/N into their forces or their scale, and g must be free of it.
    if (rate_.decay != 0) take_rate(times_.alpha(number_));
    const double to_gradient = move.scale * inverse_step_;
    move.gain *= step_;
    if (optimiser_.is_linear()) {
      move.scale = to_gradient;
      move.mixing = {timing_.values.data(), memories_};
    } else {
      move.scale = 1;
      for (std::size_t k = 0; k < space.students(); ++k) optimise(space.arrays(k), to_gradient);
    }
    for (std::size_t group = 0; group < scalar_values_.size(); ++group) {
      ScalarMove& own = move.scalars[group];
      own.values->for_each_run(space.lanes(), [&](std::size_t first, std::size_t count) {
        std::array<double*, kMaxMemories> memories{};
        for (std::size_t n = 0; n < memories_; ++n)
          memories[n] = remembered[group * memories_ + n].at() + first;
        run(count, memories, own.values->at() + first, own.forces->at() + first,
            scalar_values_[group].at() + first);
      });
      own.forces = &scalar_values_[group];
    }
    return true;
  }

 private:
  void take_rate(double alpha) {
    step_ = rate_.rate(alpha) / times_.size;
    inverse_step_ = step_ != 0 ? 1 / step_ : 0;
  }

  void take_timing() {
    const std::span factors = std::span(timing_.values).first(optimiser_.factors());
    if (!std::ranges::all_of(factors, [](double factor) { return std::isfinite(factor); }))
      throw UndefinedFormula("optimiser", time_in_words());
    if (optimiser_.is_linear() && scalar_values_.empty()) return;
    for (std::size_t n = 0; n < parameters_.size(); ++n)
      std::ranges::fill(parameters_[n].value, timing_.values[factors.size() + n]);
  }

  /// Replaces the sums of the forces by the optimiser's values.
  void optimise(const WeightArrays& arrays, double to_gradient) {
    const std::size_t length = arrays.weights.size();
    for (std::size_t first = 0; first < arrays.size; first += kMaxLanes) {
      const std::size_t count = std::min(kMaxLanes, length - first);
      double* const sums = &arrays.sums[first];
      for_each_pack(count, [&](std::size_t i) { put(gradient_, i, to_gradient * load(sums + i)); });
      std::array<double*, kMaxMemories> memories{};
      for (std::size_t n = 0; n < memories_; ++n) memories[n] = arrays.memories[n] + first;
      run(std::min(count, arrays.size - first), memories, &arrays.weights[first], &gradient_[0],
          sums);
    }
    // The padding must stay 0, whatever the formula makes of that.
    std::ranges::fill(arrays.sums.subspan(arrays.size), 0.0);
    for (std::size_t n = 0; n < memories_; ++n)
      std::fill(arrays.memories[n] + arrays.size, arrays.memories[n] + length, 0.0);
  }

  void run(std::size_t count, const std::array<double*, kMaxMemories>& memories,
           const double* weights, const double* gradient, double* values) {
    std::copy_n(memories.begin(), memories_, variables_.begin());
    variables_[memories_] = weights;
    variables_[memories_ + 1] = gradient;
    results_.back() = values;
    optimiser_.program().run(count, variables_, results_);
    if (!optimiser_.is_linear()) check(count, values);
    for (std::size_t n = 0; n < memories_; ++n)
      for_each_pack(count, [&](std::size_t i) { store(memories[n] + i, get(fresh_[n], i)); });
  }

  /// Inputs that have diverged already are the cause themselves.
  void check(std::size_t count, const double* values) const {
    xsimd::batch_bool<double> found(false);
    for_each_pack(count, [&](std::size_t i) { found = found || xsimd::isnan(load(values + i)); });
    for (std::size_t i = 0; xsimd::any(found) && i < count; ++i) {
      const double w = variables_[memories_][i];
      const double g = variables_[memories_ + 1][i];
      if (!std::isnan(values[i]) || !(std::abs(w) + std::abs(g) < 1e50)) continue;
      std::string where = fmt::format("{}, with g = {:.6g}, w = {:.6g}", time_in_words(), g, w);
      for (std::size_t n = 0; n < memories_; ++n)
        where += fmt::format(", {} = {:.6g}", optimiser_.memory_names()[n], variables_[n][i]);
      throw UndefinedFormula("optimiser", where);
    }
  }

  [[nodiscard]] std::string time_in_words() const {
    return fmt::format("alpha = {:.6g} and t = {}", times_.alpha(number_), number_);
  }

  Lanes gradient_;
  const Optimiser& optimiser_;
  std::size_t memories_;
  RateSchedule rate_;
  double step_ = 0;  ///< eta/N
  double inverse_step_ = 0;
  UpdateTimes times_;
  TimeFormulas::Cursor timing_;
  std::int64_t number_ = 0;
  std::vector<Lanes> parameters_;
  std::vector<Lanes> fresh_;  ///< the new memories, while the program still reads the old
  std::vector<LaneTable> scalar_values_;
  std::vector<const double*> variables_;
  std::vector<double*> results_;
};

}  // namespace

LinkKind optimiser_link(const Stepping& stepping, double size) {
  const auto make = [=](const LinkPlace& place) {
    return std::make_unique<OptimiserLink>(stepping, size, place);
  };
  return {.make = make, .memories = stepping.optimiser->memories()};
}

}  // namespace learnsweep
