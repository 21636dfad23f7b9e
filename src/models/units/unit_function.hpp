#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "formula/program.hpp"
#include "learnsweep/numerics/quadrature.hpp"
#include "models/catalog/formulas.hpp"
#include "models/units/activation.hpp"

namespace learnsweep {

/// The function g(u) of a hidden unit, named or typed. Threads may share it.
class UnitFunction {
 public:
  using Pointer = std::shared_ptr<const UnitFunction>;

  static const std::map<std::string, std::string>& named_formulas();
  static Pointer read(Keys& keys, std::string_view key);
  /// From a formula of u alone.
  static Pointer of(const std::string& text);
  static Pointer identity();
  /// Of variable 0.
  explicit UnitFunction(Expression expression);

  /// Set if it equals one of these, however it was typed. Those have closed forms.
  [[nodiscard]] std::optional<Activation> named() const { return named_; }
  /// As `activate`, but all arrays must be separate.
  void apply(std::size_t count, const double* field, double* output,
             double* slope = nullptr) const {
    if (named_) return activate(*named_, count, field, output, slope);
    interpret(count, field, output, slope);
  }
  formula::Id applied(formula::Graph& graph, formula::Id field) const;

  /// Graph::kNoPolynomial unless it is one.
  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] bool is_polynomial() const { return degree_ <= kHighestDegree; }
  /// False if it has a kink or a jump.
  [[nodiscard]] bool is_smooth() const { return is_smooth_; }
  [[nodiscard]] bool oscillates() const { return oscillates_; }
  [[nodiscard]] bool has_pole() const { return has_pole_; }
  [[nodiscard]] double at(double field) const {
    return expression_.graph.evaluate(expression_.root, {&field, 1});
  }
  /// Where g(mean + deviation·z) changes quickly in z.
  [[nodiscard]] std::vector<Feature> features(double mean, double deviation) const;
  /// For one value, on the reference machine.
  [[nodiscard]] double nanoseconds(bool with_slope) const;

 private:
  static constexpr int kHighestDegree = 24;

  void interpret(std::size_t count, const double* field, double* output, double* slope) const;
  [[nodiscard]] bool equals(Activation activation) const;

  Expression expression_;
  formula::Program value_;
  formula::Program with_slope_;
  int degree_;
  bool is_smooth_ = true;
  bool oscillates_ = false;
  bool has_pole_ = false;
  std::vector<Feature> features_;
  std::optional<Activation> named_;
};

}  // namespace learnsweep
