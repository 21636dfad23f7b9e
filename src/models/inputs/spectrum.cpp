// Gaussian inputs whose variances, and those of the teachers' components, are formulas of j.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "models/catalog/formulas.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

constexpr double kMostShells = 1000;

/// One of the two spectra, before it is scaled.
class Spectrum {
 public:
  Spectrum(Keys& keys, const char* key, bool may_vanish) : key_(key), may_vanish_(may_vanish) {
    if (keys.is_set(key)) formula_ = read_formula(keys, key, std::array<std::string_view, 1>{"j"});
  }

  [[nodiscard]] bool varies() const { return formula_ && formula_->depends_on(0); }

  [[nodiscard]] double at(double j) const {
    const double value = formula_ ? formula_->graph.evaluate(formula_->root, {&j, 1}) : 1;
    if ((value >= 1e-100 && value <= 1e100) || (may_vanish_ && value >= 0 && value < 1))
      return value;
    throw Refusal(key_, fmt::format("it gives {} at j = {}", value, j),
                  fmt::format("Keep it between {} and 1e100 for every j from 1 to N.",
                              may_vanish_ ? "0" : "1e-100"));
  }

  /// A model must be quick to build, so it tries only some components.
  void try_out(double size) const {
    double largest = at(size);
    for (double j = 1; j < size; j = std::ceil(1.2 * j)) largest = std::max(largest, at(j));
    if (largest == 0 && size <= 1e4) {
      for (double j = 1; j < size; j += 1) largest = std::max(largest, at(j));
      if (largest == 0) refuse_zero();
    }
  }

  [[noreturn]] void refuse_zero() const {
    throw Refusal(key_, "it is 0 everywhere", "Make it positive for some components.");
  }

  /// Equal for two spectra just if their values are.
  [[nodiscard]] std::string identity() const {
    std::string text;
    if (!varies()) return text;
    for (const formula::Id id : formula_->graph.needed(formula_->root)) {
      const formula::Step& step = formula_->graph[id];
      text += fmt::format("{}:{},{},{},{},{} ", id, static_cast<int>(step.op), step.in[0],
                          step.in[1], step.in[2], step.value);
    }
    return text;
  }

 private:
  const char* key_;
  bool may_vanish_;
  std::optional<Expression> formula_;
};

std::vector<Shell> read_shells(Keys& keys, const Spectrum& inputs, const Spectrum& teacher) {
  const double size = keys.number("N");
  const double count = keys.number("shells");
  if (count > size) {
    throw Refusal("shells", fmt::format("{} components cannot make {} shells", size, count),
                  "Lower shells, or raise N.");
  }
  const Expression edge =
      read_formula(keys, "shell_edge", std::array<std::string_view, 1>{"shell"});
  std::vector<Shell> shells;
  double end = 0;
  double sum = 0;
  double teacher_sum = 0;
  for (int number = 1; number <= static_cast<int>(count); ++number) {
    const double shell = number;
    const double wanted = shell == count ? size : edge.graph.evaluate(edge.root, {&shell, 1});
    if (std::isnan(wanted)) {
      throw Refusal("shell_edge", fmt::format("it is not a number for shell {}", shell),
                    "Make it the last component of each shell, counted from 1.");
    }
    const double first = end + 1;
    end = std::clamp(std::round(wanted), first, size - (count - shell));
    const double middle = std::sqrt(first * end);
    shells.push_back(
        {static_cast<std::uint64_t>(end - first + 1), inputs.at(middle), teacher.at(middle)});
    sum += (end - first + 1) * shells.back().variance;
    teacher_sum += shells.back().teacher_variance;
  }
  if (teacher_sum == 0) {
    throw Refusal("teacher_spectrum", "it is 0 at the middle of every shell",
                  "Make it positive for a whole shell, or use more shells.");
  }
  for (Shell& shell : shells) shell.variance *= size / sum;
  return shells;
}

class SpectralInputs final : public InputLaw {
 public:
  explicit SpectralInputs(Keys& keys)
      : inputs_(keys, "spectrum", false), teacher_(keys, "teacher_spectrum", true) {
    if (keys.is_set("shells")) {
      shells_ = read_shells(keys, inputs_, teacher_);
    } else {
      inputs_.try_out(keys.number("N"));
      teacher_.try_out(keys.number("N"));
    }
  }

  [[nodiscard]] std::string identity() const override {
    std::string text = "spectrum " + inputs_.identity() + "teacher " + teacher_.identity();
    for (const Shell& shell : shells_) text += fmt::format(" {}", shell.size);
    return text;
  }
  [[nodiscard]] Family family() const override { return Family::normal; }
  [[nodiscard]] bool has_variances() const override { return inputs_.varies() || !shells_.empty(); }
  [[nodiscard]] bool reducible() const override { return !has_variances(); }
  [[nodiscard]] bool is_standard_normal() const override { return !has_variances(); }
  [[nodiscard]] bool is_normal_across() const override { return reducible() || !shells_.empty(); }
  [[nodiscard]] bool closes_flow() const override { return !has_variances(); }
  [[nodiscard]] std::span<const Shell> shells() const override { return shells_; }

  [[nodiscard]] Vector variances(std::size_t size) const override {
    return has_variances() ? by_component(inputs_, &Shell::variance, size) : Vector();
  }
  [[nodiscard]] Vector teacher_variances(std::size_t size) const override {
    return teacher_.varies() ? by_component(teacher_, &Shell::teacher_variance, size) : Vector();
  }

  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    InputLaw::draw(world, stream, shape, x);
    world.spread(x);
  }

 private:
  /// With a mean of 1.
  [[nodiscard]] Vector by_component(const Spectrum& spectrum, double Shell::*of_shell,
                                    std::size_t size) const {
    Vector values;
    values.reserve(padded(size));
    for (const Shell& shell : shells_) values.insert(values.end(), shell.size, shell.*of_shell);
    while (values.size() < size)
      values.push_back(spectrum.at(static_cast<double>(values.size() + 1)));
    double sum = 0;
    for (const double value : values) sum += value;
    if (sum == 0) spectrum.refuse_zero();
    for (double& value : values) value *= static_cast<double>(size) / sum;
    values.resize(padded(size));
    return values;
  }

  Spectrum inputs_;
  Spectrum teacher_;
  std::vector<Shell> shells_;
};

}  // namespace

std::unique_ptr<InputLaw> read_spectra(Keys& keys) {
  bool is_wanted = false;
  for (const char* key : {"spectrum", "teacher_spectrum", "shells"}) is_wanted |= keys.is_set(key);
  if (!is_wanted) return nullptr;
  if (keys.number("condition") != 1) {
    throw Refusal("condition", "it cannot be combined with a spectrum or with shells",
                  "Remove it. The same inputs are, with a key c, spectrum: c^(-j/(N - 1)).");
  }
  return std::make_unique<SpectralInputs>(keys);
}

void add_spectrum_keys(Catalog& catalog) {
  const auto add = [&](const char* name, const char* meaning, const char* variable,
                       const char* fallback) {
    catalog.add(KeySpec{.name = name,
                        .meaning = meaning,
                        .kind = KeySpec::Kind::formula,
                        .fallback = fallback,
                        .example = fallback,
                        .roles = KeyRoles{.examples = true, .difficulty = true},
                        .variables = {variable}});
  };
  add("spectrum", "variance of component j of gaussian inputs, before it is scaled to a mean of 1",
      "j", "1");
  add("teacher_spectrum", "variance of a teacher's component j, before it is normalised", "j", "1");
  catalog.add(
      KeySpec{.name = "shells",
              .meaning = "number of groups of components, within which both spectra are flat",
              .kind = KeySpec::Kind::count,
              .bounds = {.low = 1, .high = kMostShells},
              .fallback_note = "none",
              .roles = KeyRoles{.examples = true, .difficulty = true}});
  add("shell_edge", "the last component of each shell", "shell", "N^(shell/shells)");
}

}  // namespace learnsweep
