// Gaussian inputs whose variances are a formula of j, as are the teachers' components or their
// variances.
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

/// A formula of the component j, before it is scaled.
class Spectrum {
 public:
  enum class Kind : std::uint8_t { inputs, teacher_variances, teacher_components };

  Spectrum(Keys& keys, Kind kind) : kind_(kind) {
    if (!keys.is_set(key())) return;
    formula_ =
        read_formula(keys, key(), std::array<std::string_view, 2>{"j", is_fixed() ? "unit" : ""});
  }

  [[nodiscard]] const char* key() const {
    return std::array{"spectrum", "teacher_spectrum", "teacher_components"}.at(
        static_cast<std::size_t>(kind_));
  }
  /// Whether it gives the components themselves.
  [[nodiscard]] bool is_fixed() const { return kind_ == Kind::teacher_components; }
  [[nodiscard]] bool varies() const { return formula_ && formula_->depends_on(0); }
  [[nodiscard]] bool names_unit() const { return formula_ && formula_->depends_on(1); }

  [[nodiscard]] double value(double j, double unit = 1) const {
    const double value =
        formula_ ? formula_->graph.evaluate(formula_->root, std::array{j, unit}) : 1;
    const double least = std::array{1e-100, 0.0, -1e50}.at(static_cast<std::size_t>(kind_));
    const double most = is_fixed() ? 1e50 : 1e100;
    if (value >= least && value <= most) return value;
    throw Refusal(key(), fmt::format("it gives {} at j = {}", value, j),
                  fmt::format("Keep it between {} and {} for every component j.", least, most));
  }
  /// The mean square of a component.
  [[nodiscard]] double at(double j) const { return is_fixed() ? std::pow(value(j), 2) : value(j); }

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
    throw Refusal(key(), "it is 0 everywhere", "Make it positive for some components.");
  }

  /// Equal for two spectra just if their values are.
  [[nodiscard]] std::string identity() const {
    if (!formula_ || (!varies() && !is_fixed())) return "";
    return (is_fixed() ? "fixed " : "") + formula_->identity();
  }

 private:
  Kind kind_;
  std::optional<Expression> formula_;
};

bool fixes_teacher(Keys& keys) {
  return keys.is_set("teacher_components") && keys.choice("teacher_components") != "random";
}

/// The number of components that the spectra describe.
double spectrum_length(Keys& keys) {
  return keys.number(keys.has_read("latent_size") ? "latent_size" : "N");
}

Spectrum read_teacher(Keys& keys) {
  Spectrum variances(keys, Spectrum::Kind::teacher_variances);
  if (!fixes_teacher(keys)) return variances;
  if (variances.varies()) {
    throw Refusal("teacher_components",
                  "it fixes the teacher, and teacher_spectrum draws one at random",
                  "Remove one of the two, or give each a grid of its own.");
  }
  Spectrum components(keys, Spectrum::Kind::teacher_components);
  if (!keys.has_read("M") || keys.number("M") == 1) return components;
  if (keys.is_set("shells")) {
    throw Refusal("teacher_components",
                  "within a shell, several fixed teachers would all be parallel",
                  "Leave out shells, or use teacher_spectrum.");
  }
  if (!components.names_unit()) {
    throw Refusal("teacher_components",
                  fmt::format("it would make all {} teachers the same", keys.number("M")),
                  "Let it depend on unit too, as in cos(unit*j)/j, or use teacher_spectrum.");
  }
  return components;
}

std::vector<Shell> read_shells(Keys& keys, const Spectrum& inputs, const Spectrum& teacher) {
  const double size = spectrum_length(keys);
  const double count = keys.number("shells");
  if (count > size) {
    throw Refusal("shells", fmt::format("{} components cannot make {} shells", size, count),
                  keys.has_read("latent_size") ? "Lower shells, or raise latent_size."
                                               : "Lower shells, or raise N.");
  }
  if (keys.has_read("latent_size")) keys.choice("shell_edge", "latent_size^(shell/shells)");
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
    shells.push_back({static_cast<std::uint64_t>(end - first + 1), inputs.at(middle),
                      teacher.at(middle), teacher.is_fixed()});
    sum += (end - first + 1) * shells.back().variance;
    teacher_sum += shells.back().teacher_variance;
  }
  if (teacher_sum == 0) {
    throw Refusal(teacher.key(), "it is 0 at the middle of every shell",
                  "Make it positive for a whole shell, or use more shells.");
  }
  for (Shell& shell : shells) shell.variance *= size / sum;
  return shells;
}

class SpectralInputs final : public InputLaw {
 public:
  explicit SpectralInputs(Keys& keys)
      : inputs_(keys, Spectrum::Kind::inputs), teacher_(read_teacher(keys)) {
    if (keys.is_set("shells")) {
      shells_ = read_shells(keys, inputs_, teacher_);
    } else {
      inputs_.try_out(spectrum_length(keys));
      teacher_.try_out(spectrum_length(keys));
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
    if (!teacher_.varies() && !teacher_.is_fixed()) return {};
    return by_component(teacher_, &Shell::teacher_variance, size);
  }
  [[nodiscard]] Vector fixed_teacher(std::size_t size, std::size_t index) const override {
    Vector components;
    if (!teacher_.is_fixed()) return components;
    const auto append = [&](std::size_t count) {
      const auto before = static_cast<double>(components.size());
      const double middle = std::sqrt((before + 1) * (before + static_cast<double>(count)));
      components.insert(components.end(), count,
                        teacher_.value(middle, static_cast<double>(index + 1)));
    };
    components.reserve(padded(size));
    for (const Shell& shell : shells_) append(shell.size);
    while (components.size() < size) append(1);
    components.resize(padded(size));
    return components;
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
  bool is_wanted = fixes_teacher(keys);
  for (const char* key : {"spectrum", "teacher_spectrum", "shells"}) is_wanted |= keys.is_set(key);
  if (!is_wanted) return nullptr;
  if (keys.number("condition") != 1) {
    throw Refusal("condition",
                  "it cannot be combined with a spectrum, shells or teacher_components",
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
  catalog.add(KeySpec{.name = "teacher_components",
                      .meaning = "a fixed teacher's component j, before it is normalised",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "random",
                      .choices = {"random"},
                      .roles = KeyRoles{.examples = true, .difficulty = true},
                      .variables = {"j", "unit"}});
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
