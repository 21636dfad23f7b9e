#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "models/units/ridges.hpp"
#include "numerics/matrix.hpp"

namespace learnsweep {

/// A formula of `unit`, `z` and `class`, for all units of each class in turn. Each unit has a
/// stream for `purpose`, from which z is drawn anew for each class.
std::vector<double> values_by_unit(const Expression& expression, std::size_t units,
                                   std::size_t classes, const StreamKey& key, Purpose purpose);
/// For one without z. Throws a Refusal if a value is not finite.
std::vector<double> values_by_unit(const Expression& expression, std::string_view key,
                                   std::size_t units, std::size_t classes = 1);
/// A key that is a formula of `unit` alone.
std::vector<double> read_by_unit(Keys& keys, std::string_view key, std::size_t units);

/// What makes the noiseless label, from the fields of M orthonormal teachers.
class Teacher {
 public:
  /// The task `committee`. Unless `is_general`, it has the student's activation, and no other keys.
  static Teacher committee(Keys& keys, const UnitFunction::Pointer& student, bool is_general);
  /// The task `formula`.
  static Teacher typed(Keys& keys);
  /// A likelihood's: b, or its sign.
  static std::shared_ptr<const Teacher> of_one_field(bool classifies);
  /// For a task that has no noiseless label. Its own are 0.
  static std::shared_ptr<const Teacher> absent(std::size_t count);

  [[nodiscard]] std::size_t count() const { return count_; }
  /// As in Target::Shape.
  [[nodiscard]] const std::optional<Matrix>& basis() const { return basis_; }

  /// These two add the label to what is there.
  void add_labels(std::size_t lanes, std::span<const Lanes> fields, double alpha,
                  Lanes& labels) const;
  void add_label(std::span<const double> fields, double alpha, double& label) const;

  /// The label, of the variables 0 to M − 1, and of alpha as variable M.
  [[nodiscard]] Expression expression() const;
  [[nodiscard]] Expression expression_at(double alpha) const;
  [[nodiscard]] std::optional<std::vector<Ridge>> ridges(double alpha) const;

  /// The lower and the higher value of the label, if it takes just two.
  [[nodiscard]] std::optional<std::pair<double, double>> two_levels() const;

  [[nodiscard]] bool changes() const { return target_ && target_->depends_on(count_); }
  [[nodiscard]] bool is_formula() const { return target_.has_value(); }
  /// Whether a formula of the user's is part of it.
  [[nodiscard]] bool is_typed() const {
    return target_ || (!units_.empty() && !units_[0].function->named());
  }
  [[nodiscard]] bool has_biases() const { return has_biases_; }
  /// Whether exchanging two teachers leaves the label as it is.
  [[nodiscard]] bool has_equal_units() const { return has_equal_units_; }
  /// For one label, on the reference machine.
  [[nodiscard]] double nanoseconds() const;

 private:
  std::size_t count_ = 0;
  std::optional<Matrix> basis_;
  std::vector<Ridge> units_;  ///< those of a committee, or of a target that does not change
  std::optional<Expression> target_;
  std::optional<formula::Program> program_;
  bool has_equal_units_ = false;
  bool has_biases_ = false;

  /// A target mostly changes in jumps, and so keeps its ridges for long.
  struct LatestRidges {
    std::mutex mutex;
    std::vector<formula::Step> steps;
    std::optional<std::vector<Ridge>> ridges;
  };
  std::unique_ptr<LatestRidges> latest_ = std::make_unique<LatestRidges>();
};

}  // namespace learnsweep
