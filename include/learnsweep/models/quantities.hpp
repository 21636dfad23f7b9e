#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace learnsweep {

struct RuleState;

/// What an observable means to the analysis. The results file takes this to the Python package.
struct QuantityRoles {
  /// It decides below which size a value may be zero but for rounding.
  enum class Scale : std::uint8_t {
    none,              ///< it keeps its digits however far it shrinks
    task_error,        ///< as `TaskEntry::error` says
    squared_distance,  ///< from a teacher of length 1
    overlap,           ///< a part of the student's length
  };

  Scale scale = Scale::none;
  std::string bound;  ///< the column that measures its efficiency, if that is not its own theory
};

/// A dataset of the results file that models fill.
struct QuantitySpec {
  enum class Scope : std::uint8_t {
    history,     ///< point, replica, alpha, axes...
    trajectory,  ///< point, replica, axes...
    theory,      ///< point, alpha, axes...
  };

  std::string name;
  std::string meaning;
  Scope scope = Scope::history;
  /// Names of further dimensions. Each point has its own extents: see `Process::extent`.
  std::vector<std::string> axes;
  /// The name under `record` that asks for it; empty if it is recorded without asking.
  std::string record;
  /// In every results file, even if no point provides it.
  bool always = false;
  /// Asking for it puts a point that provides it on the full engine.
  bool needs_full_engine = false;
  std::optional<QuantityRoles> roles = std::nullopt;
  /// It needs no `record` if it has axes, and none is longer than this.
  std::size_t unasked_extent = 0;
};

/// A quantity as one point provides it.
struct Quantity {
  std::string name;
  QuantitySpec::Scope scope = QuantitySpec::Scope::history;
  std::vector<std::size_t> extents;  ///< one for each of the spec's axes

  /// Numbers per recording time.
  [[nodiscard]] std::size_t size() const;
  /// Numbers in a column that covers so many recording times.
  [[nodiscard]] std::size_t column_length(std::size_t times) const;
};

/// The values of a list of quantities, one array each: row-major, with the recording time first
/// (`trajectory` scope has none). NaN where unset.
using Columns = std::vector<std::vector<double>>;

Columns blank_columns(std::span<const Quantity> quantities, std::size_t times);

/// Takes a model's values at one recording time. It ignores those that were not asked for.
class Recorder {
 public:
  /// `prefix` goes before every name: a flow reports "q", and that lands in "theory_q".
  Recorder(std::span<const Quantity> quantities, Columns& columns, std::size_t time,
           std::string_view prefix = "")
      : quantities_(quantities), columns_(columns), time_(time), prefix_(prefix) {}

  /// A copy that hands the names that it does not hold to `spare`, which must outlive it.
  [[nodiscard]] Recorder with_spare(const Recorder& spare) const;

  /// A copy that keeps the first reason for a NaN in `reason`, which must outlive it.
  [[nodiscard]] Recorder with_reason(std::string& reason) const;
  /// Leaves a value NaN, and says why, as in "the examples so far are separable".
  void withhold(std::string_view name, std::string_view reason) const;

  /// A copy that asks a built-in model to leave its state in `state`, for the user's measures.
  [[nodiscard]] Recorder with_state(std::optional<RuleState>& state) const;
  /// Null unless it asks for that.
  [[nodiscard]] std::optional<RuleState>* state() const { return state_; }

  [[nodiscard]] bool wants(std::string_view name) const { return !slot(name).empty(); }
  void set(std::string_view name, double value) const;
  void set(std::string_view name, std::span<const double> values) const;
  /// The place of a quantity's values, to fill directly; empty if it is not wanted.
  [[nodiscard]] std::span<double> slot(std::string_view name) const;

 private:
  std::span<const Quantity> quantities_;
  Columns& columns_;
  std::size_t time_;
  std::string_view prefix_;
  const Recorder* spare_ = nullptr;
  std::string* reason_ = nullptr;
  std::optional<RuleState>* state_ = nullptr;
};

}  // namespace learnsweep
