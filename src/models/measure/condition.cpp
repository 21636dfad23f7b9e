#include "models/measure/condition.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

#include "text/spelling.hpp"

namespace learnsweep {
namespace {

constexpr const char* kUntil = "until";

/// By default the tests are apart by this part of the time, and from alpha = 1 on by this time.
/// Wider gaps would miss the brief crossings of a run that fluctuates.
constexpr double kDefaultGap = 0.01;

double setting_or(const Point& point, std::string_view key, double fallback) {
  const auto* number = std::get_if<double>(point.find(key));
  return number != nullptr ? *number : fallback;
}

/// Ascending numbers of updates, each at most 1% or 1 above the last.
std::span<const double> early_tests() {
  static const std::vector<double> counts = [] {
    std::vector<double> all{0};
    while (all.back() < 0x1p63)
      all.push_back(all.back() + std::max(1.0, std::floor(kDefaultGap * all.back())));
    return all;
  }();
  return counts;
}

/// Not 0 wherever `root` is not, or a NaN goes into one of its decisions.
formula::Id true_or_undecided(formula::Graph& graph, formula::Id root) {
  using formula::Op;
  formula::Id result = graph.apply(Op::abs, root);
  for (const formula::Id id : graph.needed(root)) {
    const formula::Step step = graph[id];
    const std::size_t deciders = formula::compares(step.op) ? 2 : step.op == Op::choose ? 1 : 0;
    for (const formula::Id operand : std::span(step.in).first(deciders))
      result = graph.add(result, graph.apply(Op::unequal, operand, operand));
  }
  return result;
}

}  // namespace

double stop_resolution(const Point& point, double alpha) {
  return std::max(setting_or(point, "until_every", kDefaultGap * std::min(alpha, 1.0)),
                  setting_or(point, "batch", 1) / setting_or(point, "N", 1));
}

void add_condition_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = kUntil,
                      .meaning = "a trajectory stops once this condition holds",
                      .kind = KeySpec::Kind::formula,
                      .fallback_note = "none",
                      .example = "q > 2",
                      .variables = measure_variables(catalog)});
  catalog.add(KeySpec{.name = "until_every",
                      .meaning = "the time in alpha between tests of until; at least one update",
                      .bounds = kNonNegative,
                      .fallback_note = "1% of alpha, at most 0.01"});
  catalog.add(QuantitySpec{.name = kStopTime,
                           .meaning = "the first tested time at which until held",
                           .scope = QuantitySpec::Scope::trajectory});
}

std::shared_ptr<const Condition> Condition::of(const Catalog& catalog, const Model& model,
                                               const Point& point) {
  if (model.point.find(kUntil) == nullptr) return nullptr;
  return std::make_shared<const Condition>(catalog, model, with_defaults(point, model));
}

Condition::Condition(const Catalog& catalog, const Model& model, const Point& point)
    : process_(*model.process),
      engine_(model.engine),
      measures_(catalog, process_, point, {{kUntil, point.text(kUntil)}}) {
  const auto size = static_cast<double>(process_.size());
  batch_ = setting_or(point, "batch", 1);
  interval_ = std::max(setting_or(point, "until_every", kDefaultGap) * size, batch_);
  if (point.find("until_every") == nullptr && interval_ > batch_) early_steps_ = size;
  may_lack_estimate_ = process_.provides("q") && point.find("prior_variance") == nullptr;
  for (const auto& [name, mistake] : measures_.mistakes())
    throw Refusal(name, mistake.what(), mistake.shown_in(point.text(name)));
  compile(point);
}

void Condition::compile(const Point& point) {
  formula::Graph graph;
  bool is_plain = true;
  const auto resolve = [&](const formula::Syntax& name) {
    if (const auto* number = std::get_if<double>(point.find(name.text)))
      return graph.constant(*number);
    const std::string word = folded(name.text);
    if (std::ranges::count(variables_, word) == 0) variables_.push_back(word);
    const auto index =
        static_cast<std::size_t>(std::ranges::find(variables_, word) - variables_.begin());
    is_plain &= index < formula::kMaxVariables;
    return graph.variable(std::min(index, formula::kMaxVariables - 1));
  };
  const auto average = [&](const formula::Syntax& /*call*/, formula::Id argument) {
    is_plain = false;
    return argument;
  };
  const std::string& text = point.text(kUntil);
  const formula::Id root = formula::lower(formula::parse(text), graph, {resolve, average});
  // A quantity such as eg is hardly ever 0, and would stop every run at its start.
  if (is_plain && variables_.size() == 1 && graph[root].op == formula::Op::variable) {
    throw Refusal(kUntil, text + " is a number, and not a condition",
                  "Compare it with something, as in \"" + text + " < 0.1\".");
  }
  if (variables_.empty()) {
    throw Refusal(kUntil, "it names nothing that changes during a run",
                  "Write a condition such as \"eg < 0.1\". To end at a fixed time, set alpha_max.");
  }
  if (is_plain) {
    const formula::Id suspect = true_or_undecided(graph, root);
    program_.emplace(graph, suspect);
  }
}

std::int64_t Condition::test_after(std::int64_t step) const {
  if (step < 0) return 0;
  if (static_cast<double>(step) < early_steps_) {
    const double updates = std::floor(static_cast<double>(step) / batch_);
    const double test = *std::ranges::upper_bound(early_tests(), updates) * batch_;
    // Beyond 2⁵³ the two may round to one number.
    return std::max(static_cast<std::int64_t>(std::min(test, early_steps_)), step + 1);
  }
  for (auto count = static_cast<std::int64_t>(static_cast<double>(step) / interval_);; ++count) {
    const double place = count == 0 ? 0 : static_cast<double>(count) * interval_;
    if (place > 0x1p62) return kNever;
    if (const std::int64_t test = std::llround(place); test > step) return test;
  }
}

bool Condition::holds(double alpha, const std::function<void(const Recorder&)>& observe) const {
  const std::array own{measures_.quantities().front(), Quantity{"q"}};
  Columns columns = blank_columns(own, 1);
  measures_.record({own, columns, 0}, alpha, observe);
  if (!std::isnan(columns[0][0])) return columns[0][0] != 0;
  const double q = columns[1][0];
  if (q > kDivergenceThreshold) throw Breakdown("q passed 1e100");
  // There is no student to judge yet. An estimate with a prior always exists, so its NaN is a
  // fault.
  if (q == 0 || (std::isnan(q) && may_lack_estimate_)) return false;
  throw std::runtime_error(fmt::format(
      "until is NaN at alpha = {:.6g}, where q = {:.6g}, so the stopping time is unknown", alpha,
      q));
}

double Condition::seconds(std::int64_t steps) const {
  const bool is_screened = engine_ == Engine::reduced && screen(*process_.lanes());
  const double each = is_screened ? 4e-9
                                  : 1e-6 + measures_.seconds() +
                                        process_.cost(engine_, steps, {}).observation_seconds;
  const double early = std::min(static_cast<double>(steps), early_steps_);
  const auto early_count = static_cast<double>(
      std::ranges::lower_bound(early_tests(), early / batch_) - early_tests().begin());
  return (early_count + (static_cast<double>(steps) - early) / interval_) * each;
}

std::optional<Condition::Screen> Condition::screen(const LaneStates& states) const {
  if (!program_) return std::nullopt;
  Screen screen;
  screen.condition_ = this;
  screen.variables_.resize(variables_.size() + 1);
  screen.arrays_.resize(variables_.size());
  for (const std::string& name : variables_) {
    screen.readers_.push_back(name == "alpha" ? nullptr : states.reader(name));
    if (name != "alpha" && !screen.readers_.back()) return std::nullopt;
  }
  return screen;
}

const Lanes& Condition::Screen::values(std::size_t lanes, std::int64_t step) {
  for (std::size_t n = 0; n < readers_.size(); ++n) {
    arrays_[n] = &variables_[n][0];
    if (readers_[n]) {
      readers_[n](lanes, variables_[n]);
    } else {
      std::ranges::fill(variables_[n].value, static_cast<double>(step) /
                                                 static_cast<double>(condition_->process_.size()));
    }
  }
  condition_->program_->run(lanes, arrays_, std::array{&variables_.back()[0]});
  return variables_.back();
}

}  // namespace learnsweep
