// The unsupervised task of Opper's last example: P(x|B) ∝ exp(−U(B·x)) times a normal density.
#include "models/likelihoods/axis.hpp"

#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_math.hpp"
#include "models/likelihoods/entries.hpp"

namespace learnsweep {
namespace {

/// A potential whose Gaussian average has a closed form, from which the rest follows.
template <class Derived>
class ClosedPotential : public Potential {
 public:
  using Potential::Potential;

  [[nodiscard]] bool classifies() const final { return false; }
  [[nodiscard]] double slope_nanoseconds() const final { return 2; }
  [[nodiscard]] double log_density(double label, double field) const final {
    return at(label, field).log;
  }
  [[nodiscard]] Evidence at(double label, double field) const final {
    return averaged(label, field, 0);
  }
  [[nodiscard]] Evidence averaged(double /*label*/, double field, double variance) const final {
    const auto [g1, g2] = self().slopes_at(Pack(field), Pack(variance));
    return {self().log_average(field, variance), g1.get(0), g2.get(0)};
  }
  void slopes(const SlopeArrays& arrays) const final {
    for (std::size_t i = 0; i < arrays.count; i += kPackSize) {
      const auto [g1, g2] = self().slopes_at(load(arrays.field + i), load(arrays.variance + i));
      store(arrays.g1 + i, g1);
      store(arrays.g2 + i, g2);
    }
  }

 private:
  [[nodiscard]] const Derived& self() const { return static_cast<const Derived&>(*this); }
};

/// U = −s b + s²/2
class Shift final : public ClosedPotential<Shift> {
 public:
  using ClosedPotential::ClosedPotential;

  [[nodiscard]] bool even() const override { return false; }
  [[nodiscard]] Mixture mixture() const override { return {{{signal(), 1}}, 1}; }
  [[nodiscard]] double field(double normal, double /*uniform*/) const override {
    return normal + signal();
  }
  [[nodiscard]] double log_average(double h, double v) const {
    return signal() * h + 0.5 * signal() * signal() * (v - 1);
  }
  [[nodiscard]] std::array<Pack, 2> slopes_at(const Pack& /*h*/, const Pack& /*v*/) const {
    return {Pack(signal()), Pack(0.0)};
  }
};

/// U = −k b²/2 + ln(1 + s)/2, with k = s/(1 + s)
class Spike final : public ClosedPotential<Spike> {
 public:
  using ClosedPotential::ClosedPotential;

  [[nodiscard]] bool even() const override { return true; }
  [[nodiscard]] Mixture mixture() const override { return {{{0, 1}}, 1 + signal()}; }
  [[nodiscard]] double field(double normal, double /*uniform*/) const override {
    return normal * std::sqrt(1 + signal());
  }
  [[nodiscard]] double log_average(double h, double v) const {
    const double spread = 1 + signal() * (1 - v);
    return 0.5 * (signal() * h * h / spread - std::log(spread));
  }
  [[nodiscard]] std::array<Pack, 2> slopes_at(const Pack& h, const Pack& v) const {
    const Pack curvature = signal() / (1.0 + signal() * (1.0 - v));
    return {curvature * h, curvature};
  }
};

/// U = −ln cosh(s b) + s²/2
class Clusters final : public ClosedPotential<Clusters> {
 public:
  using ClosedPotential::ClosedPotential;

  [[nodiscard]] bool even() const override { return true; }
  [[nodiscard]] double width() const override { return 1 / signal(); }
  [[nodiscard]] Mixture mixture() const override {
    return {{{-signal(), 0.5}, {signal(), 0.5}}, 1};
  }
  [[nodiscard]] double field(double normal, double uniform) const override {
    return normal + std::copysign(signal(), uniform - 0.5);
  }
  [[nodiscard]] double log_average(double h, double v) const {
    const double a = std::abs(signal() * h);
    return a + std::log1p(std::exp(-2 * a)) - std::numbers::ln2 +
           0.5 * signal() * signal() * (v - 1);
  }
  [[nodiscard]] std::array<Pack, 2> slopes_at(const Pack& h, const Pack& /*v*/) const {
    const Pack growth = clamped_exp((2 * signal()) * h);
    const Pack slope = signal() * (growth - 1.0) / (growth + 1.0);
    return {slope, signal() * signal() - slope * slope};
  }
};

class AxisInputs final : public InputLaw {
 public:
  AxisInputs(std::string name, std::shared_ptr<const Potential> potential)
      : name_(std::move(name)), potential_(std::move(potential)) {}

  [[nodiscard]] std::string identity() const override {
    return fmt::format("axis {} {}", name_, potential_->signal());
  }
  [[nodiscard]] bool reducible() const override { return true; }
  [[nodiscard]] bool is_normal_across() const override { return true; }
  [[nodiscard]] bool needs_lane_uniform() const override { return true; }
  /// Within each cluster. The task averages over those itself.
  [[nodiscard]] Components components() const override { return {Components::Kind::normal}; }

  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    InputLaw::draw(world, stream, shape, x);
    const double normal = dot(world.teachers[0], x);
    scale_and_add(1, x, potential_->field(normal, shape.uniform()) - normal, world.teachers[0]);
  }

  void reshape(LaneExample& example, double /*size*/, const Lanes& uniform) const override {
    Lanes& fields = example.along[0];
    for (std::size_t i = 0; i < example.lanes; ++i)
      fields[i] = potential_->field(fields[i], uniform[i]);
  }

 private:
  std::string name_;
  std::shared_ptr<const Potential> potential_;
};

}  // namespace

std::shared_ptr<const Potential> read_potential(Keys& keys) {
  const std::string name = keys.choice("potential");
  const double signal = keys.number("signal");
  if (name == "shift") return std::make_shared<Shift>(signal);
  if (name == "spike") return std::make_shared<Spike>(signal);
  return std::make_shared<Clusters>(signal);
}

std::unique_ptr<InputLaw> axis_inputs(Keys& keys, std::shared_ptr<const Potential> potential) {
  if (keys.choice("inputs") != "gaussian") {
    throw Refusal("inputs",
                  "the task axis has its own inputs, which are gaussian across the teacher",
                  "Remove inputs, or give axis a grid of its own.");
  }
  return std::make_unique<AxisInputs>(keys.choice("potential"), std::move(potential));
}

void add_axis(Catalog& catalog) {
  catalog.add(
      KeySpec{.name = "potential",
              .meaning = "how the inputs of the task axis differ along the teacher",
              .kind = KeySpec::Kind::choice,
              .fallback = "shift",
              .choices = {"shift", "spike", "clusters"},
              .roles = KeyRoles{.examples = true, .difficulty = true, .self_explaining = true}});
  catalog.add(
      KeySpec{.name = "signal",
              .meaning = "strength of the potential, or distance of a mixture's clusters from 0",
              .fallback = 1.0,
              .bounds = {.low = 0, .high = 1e6, .excludes_low = true},
              .roles = KeyRoles{.examples = true, .difficulty = true, .amplitude = true}});
  catalog.add(TaskEntry{
      "axis", "no labels: find the one direction in which the inputs are not normal", "axis"});
}

}  // namespace learnsweep
