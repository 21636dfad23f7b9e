#include "models/units/teacher.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "learnsweep/numerics/simd.hpp"
#include "models/catalog/matrices.hpp"
#include "models/core/overlaps.hpp"

namespace learnsweep {
namespace {

Rows read_cosines(Keys& keys, std::size_t count) {
  const Value& given = keys.value("teacher_overlap");
  if (const auto* common = std::get_if<double>(&given)) {
    Rows cosines(count, std::vector(count, *common));
    for (std::size_t m = 0; m < count; ++m) cosines[m][m] = 1;
    return cosines;
  }
  const Matrices matrices = matrices_in(to_text(given));
  Rows cosines = matrices.empty() ? Rows() : matrices[0].second;
  if (cosines.size() != count ||
      std::ranges::any_of(cosines, [=](const auto& row) { return row.size() != count; })) {
    throw Refusal("teacher_overlap",
                  fmt::format("M is {}, but this matrix is {} by {}", count, cosines.size(),
                              cosines.empty() ? 0 : cosines[0].size()),
                  "It must be M by M: change the matrix, or set M.");
  }
  for_each_pair(count, [&](auto m, auto n) {
    if (std::abs(cosines[m][n] - (m == n ? 1 : cosines[n][m])) <= 1e-12) return;
    if (m == n) {
      throw Refusal("teacher_overlap",
                    fmt::format("row {} has {} on the diagonal", m + 1, cosines[m][m]),
                    "These are cosines, so write 1 there. The lengths are teacher_lengths.");
    }
    throw Refusal("teacher_overlap",
                  fmt::format("it is not symmetric: row {0} has {2} in column {1}, and row {1} has "
                              "{3} in column {0}",
                              n + 1, m + 1, cosines[n][m], cosines[m][n]),
                  "Make the two equal.");
  });
  return cosines;
}

/// Cholesky's factor of B_m·B_n.
Matrix basis_for(std::span<const double> lengths, const Rows& cosines) {
  if (std::ranges::min(lengths) <= 0)
    throw Refusal("teacher_lengths", "a teacher has a length of 0 or less",
                  "Make all lengths positive.");
  Matrix basis(lengths.size(), lengths.size());
  for_each_pair(lengths.size(), [&](auto m, auto n) {
    const double rest = (m == n ? 1 : cosines[m][n]) * lengths[m] * lengths[n] - basis.gram(m, n);
    if (m == n && !(rest > 1e-12 * lengths[m] * lengths[m])) {
      const std::optional<double> common = common_off_diagonal(cosines);
      if (!common) {
        throw Refusal(
            "teacher_overlap",
            fmt::format("no independent vectors have the cosines of the first {} rows", m + 1),
            "Make the matrix positive definite.");
      }
      throw Refusal(
          "teacher_overlap",
          fmt::format("no {} independent vectors all have cosines of {}", lengths.size(), *common),
          "Keep it above -1/(M - 1), and below 1.");
    }
    basis(m, n) = m == n ? std::sqrt(rest) : rest / basis(n, n);
  });
  return basis;
}

}  // namespace

std::vector<double> values_by_unit(const Expression& expression, std::size_t units,
                                   std::size_t classes, const StreamKey& key, Purpose purpose) {
  std::vector<double> values(units * classes);
  const bool is_random = expression.depends_on(1);
  for (std::size_t k = 0; k < units; ++k) {
    ScalarStream stream(key, purpose, k);
    for (std::size_t c = 0; c < classes; ++c) {
      const std::array variables{static_cast<double>(k + 1), is_random ? stream.normal() : 0,
                                 static_cast<double>(c + 1)};
      values[c * units + k] = expression.graph.evaluate(expression.root, variables);
    }
  }
  return values;
}

std::vector<double> values_by_unit(const Expression& expression, std::string_view key,
                                   std::size_t units, std::size_t classes) {
  std::vector<double> values = values_by_unit(expression, units, classes, {}, Purpose::start);
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (std::isfinite(values[n])) continue;
    throw Refusal(std::string(key),
                  fmt::format("it gives {} for unit {}", values[n], n % units + 1),
                  "Make it finite for every unit, counted from 1.");
  }
  return values;
}

std::vector<double> read_by_unit(Keys& keys, std::string_view key, std::size_t units) {
  // The defaults are not worth parsing, for each point of a large sweep.
  if (const std::string text = keys.choice(key); text == "0" || text == "1")
    return std::vector(units, text == "1" ? 1.0 : 0.0);
  return values_by_unit(read_formula(keys, key, std::array<std::string_view, 1>{"unit"}), key,
                        units);
}

Teacher Teacher::committee(Keys& keys, const UnitFunction::Pointer& student, bool is_general) {
  Teacher teacher;
  const std::size_t count = teacher.count_ = static_cast<std::size_t>(keys.number("M"));
  UnitFunction::Pointer function = student;
  std::vector weights(count, 1.0);
  std::vector lengths(count, 1.0);
  std::vector biases(count, 0.0);
  std::optional<double> overlap = 0;
  if (is_general) {
    const std::string own = keys.choice("activation");
    if (keys.choice("teacher_activation", own) != own)
      function = UnitFunction::read(keys, "teacher_activation");
    const Rows cosines = read_cosines(keys, count);
    overlap = common_off_diagonal(cosines);
    weights = read_by_unit(keys, "teacher_weights", count);
    lengths = read_by_unit(keys, "teacher_lengths", count);
    biases = read_by_unit(keys, "teacher_bias", count);
    if (overlap != 0 || lengths != std::vector(count, 1.0))
      teacher.basis_ = basis_for(lengths, cosines);
  }
  teacher.has_biases_ = biases != std::vector(count, 0.0);
  teacher.has_equal_units_ = overlap.has_value() && weights == std::vector(count, weights[0]) &&
                             lengths == std::vector(count, lengths[0]) &&
                             biases == std::vector(count, biases[0]);
  const std::vector<double> rows =
      teacher.basis_.value_or(Matrix::scaled_identity(count, 1)).by_rows();
  for (std::size_t m = 0; m < count; ++m)
    teacher.units_.push_back(
        {function, weights[m], {&rows[m * count], &rows[m * count] + count}, biases[m]});
  return teacher;
}

Teacher Teacher::typed(Keys& keys) {
  static const std::vector<std::string> spelt = [] {
    std::vector<std::string> names{"alpha", "b"};
    for (std::size_t m = 1; m <= kMaxUnits; ++m) names.push_back(fmt::format("b{}", m));
    return names;
  }();
  const Expression given =
      read_formula(keys, "target", std::vector<std::string_view>(spelt.begin(), spelt.end()));
  // A field counts even where this point's numbers cancel it, so that a sweep has one M.
  std::size_t highest = 1;
  const formula::Formula parsed = formula::parse(keys.choice("target"));
  for (const formula::Syntax* name : parsed.free_names()) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(spelt, name->text) - spelt.begin());
    if (place > 1 && place < spelt.size()) highest = std::max(highest, place - 1);
  }
  Teacher teacher;
  teacher.count_ = static_cast<std::size_t>(keys.number("M", static_cast<double>(highest)));
  if (teacher.count_ < highest) {
    throw Refusal("M", fmt::format("the target names b{}, but M is {}", highest, teacher.count_),
                  "Leave M out: it is then the highest field that the target names.");
  }
  Expression& target = teacher.target_.emplace();
  target.root = target.graph.copy(given.graph, given.root, [&](std::size_t n) {
    return target.graph.variable(n == 0 ? teacher.count_ : std::max<std::size_t>(n, 2) - 2);
  });
  teacher.program_.emplace(target.graph, target.root);
  if (!teacher.changes())
    teacher.units_ = as_ridges(target, teacher.count_).value_or(std::vector<Ridge>());
  return teacher;
}

std::shared_ptr<const Teacher> Teacher::absent(std::size_t count) {
  auto teacher = std::make_shared<Teacher>();
  teacher->count_ = count;
  return teacher;
}

std::shared_ptr<const Teacher> Teacher::of_one_field(bool classifies) {
  const auto with_unit = [](UnitFunction::Pointer function) {
    auto teacher = std::make_shared<Teacher>();
    teacher->count_ = 1;
    teacher->units_.push_back({std::move(function), 1, {1}});
    return teacher;
  };
  static const auto linear = with_unit(UnitFunction::identity());
  static const auto by_sign = with_unit(UnitFunction::of("sign(u)"));
  return classifies ? by_sign : linear;
}

void Teacher::add_labels(std::size_t lanes, std::span<const Lanes> fields, double alpha,
                         Lanes& labels) const {
  // These are not Lanes, which would be cleared at every step.
  alignas(Lanes) std::array<double, kMaxLanes> output;
  alignas(Lanes) std::array<double, kMaxLanes> input;
  const auto add = [&](double weight) {
    for_each_pack(lanes, [&](std::size_t i) {
      store(&labels[i], load(&labels[i]) + weight * load(&output[i]));
    });
  };
  if (program_) {
    std::array<const double*, kMaxUnits + 1> variables;
    for (std::size_t m = 0; m < count_; ++m) variables[m] = &fields[m][0];
    if (changes()) input.fill(alpha);
    variables[count_] = input.data();
    program_->run(lanes, std::span(variables).first(count_ + 1), std::array{output.data()});
    return add(1);
  }
  for (std::size_t m = 0; m < units_.size(); ++m) {
    const Ridge& unit = units_[m];
    const bool is_plain = !basis_ && !has_biases_;
    if (!is_plain) {
      for_each_pack(lanes, [&](std::size_t i) {
        Pack field(unit.bias);
        for (std::size_t n = basis_ ? 0 : m; n <= m; ++n)
          field += unit.loadings[n] * load(&fields[n][i]);
        store(&input[i], field);
      });
    }
    unit.function->apply(lanes, is_plain ? &fields[m][0] : input.data(), output.data());
    add(unit.weight);
  }
}

void Teacher::add_label(std::span<const double> fields, double alpha, double& label) const {
  std::array<double, kMaxUnits> outputs;
  if (program_) {
    std::array<std::array<double, kPackSize>, kMaxUnits + 1> values;
    std::array<const double*, kMaxUnits + 1> variables;
    for (std::size_t m = 0; m <= count_; ++m) {
      values[m].fill(m < count_ ? fields[m] : alpha);
      variables[m] = values[m].data();
    }
    program_->run(1, std::span(variables).first(count_ + 1), std::array{outputs.data()});
    label += outputs[0];
    return;
  }
  std::array<double, kMaxUnits> own;
  gather(count_, own.data(), [&](std::size_t m) {
    double sum = units_[m].bias;
    for (std::size_t n = basis_ ? 0 : m; n <= m; ++n) sum += units_[m].loadings[n] * fields[n];
    return sum;
  });
  units_[0].function->apply(count_, own.data(), outputs.data());
  for (std::size_t m = 0; m < count_; ++m) label += units_[m].weight * outputs[m];
}

Expression Teacher::expression() const {
  if (target_) return *target_;
  Expression sum;
  formula::Graph& graph = sum.graph;
  sum.root = graph.constant(0);
  for (const Ridge& unit : units_) {
    formula::Id field = graph.constant(unit.bias);
    for (std::size_t m = 0; m < count_; ++m) {
      if (unit.loadings[m] != 0)
        field = graph.add(field, graph.scaled(unit.loadings[m], graph.variable(m)));
    }
    sum.root = graph.add(sum.root, graph.scaled(unit.weight, unit.function->applied(graph, field)));
  }
  return sum;
}

Expression Teacher::expression_at(double alpha) const {
  const Expression whole = expression();
  Expression now;
  now.root = now.graph.copy(whole.graph, whole.root, [&](std::size_t n) {
    return n == count_ ? now.graph.constant(alpha) : now.graph.variable(n);
  });
  return now;
}

std::optional<std::vector<Ridge>> Teacher::ridges(double alpha) const {
  if (!changes()) return units_.empty() ? std::nullopt : std::optional(units_);
  const Expression folded = expression_at(alpha);
  // The copy leaves out the time itself, and all else that was folded away.
  Expression now;
  now.root = now.graph.copy(folded.graph, folded.root,
                            [&](std::size_t n) { return now.graph.variable(n); });
  std::vector<formula::Step> steps;
  for (const formula::Id id : now.graph.needed(now.root)) steps.push_back(now.graph[id]);
  const auto parts = [](const formula::Step& step) {
    return std::tie(step.op, step.in, step.value);
  };
  const std::lock_guard lock(latest_->mutex);
  if (!std::ranges::equal(steps, latest_->steps, {}, parts, parts)) {
    latest_->ridges = as_ridges(now, count_);
    latest_->steps = std::move(steps);
  }
  return latest_->ridges;
}

std::optional<std::pair<double, double>> Teacher::two_levels() const {
  const auto [graph, root] = expression();
  if (graph.degree(root, formula::Variables().set().reset(count_), true) > 0) return std::nullopt;
  // It is constant between jumps, so probes can find its values.
  std::set<double> levels;
  std::vector<double> variables(count_ + 1);
  ScalarStream random({}, Purpose::test_sample);
  for (int probe = 0; probe < 256 && levels.size() < 3; ++probe) {
    for (double& variable : variables) variable = (1 + probe % 4) * random.normal();
    variables.back() = std::exp2(probe / 8.0 - 8);
    const double value = graph.evaluate(root, variables);
    if (!std::isnan(value)) levels.insert(value);
  }
  if (levels.size() != 2) return std::nullopt;
  return std::pair(*levels.begin(), *levels.rbegin());
}

double Teacher::nanoseconds() const {
  if (program_) return 0.3 + program_->nanoseconds();
  if (units_.empty()) return 2;
  const auto units = static_cast<double>(count_);
  return units * (units_[0].function->nanoseconds(false) + (basis_ ? 0.1 * units : 0));
}

}  // namespace learnsweep
