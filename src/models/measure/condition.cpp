#include "models/measure/condition.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "text/spelling.hpp"

namespace learnsweep {
namespace {

constexpr const char* kUntil = "until";

/// At least one update.
double interval_of(const Point& point, double size) {
  const auto* batch = std::get_if<double>(point.find("batch"));
  const auto* every = std::get_if<double>(point.find("until_every"));
  return std::max((every != nullptr ? *every : 0) * size, batch != nullptr ? *batch : 1);
}

}  // namespace

void add_condition_keys(Catalog& catalog) {
  catalog.add(KeySpec{.name = kUntil,
                      .meaning = "a trajectory stops once this condition holds",
                      .kind = KeySpec::Kind::formula,
                      .fallback_note = "none",
                      .example = "q > 2",
                      .variables = measure_variables(catalog)});
  catalog.add(KeySpec{.name = "until_every",
                      .meaning = "the time in alpha between tests of until; at least one update",
                      .fallback = 0.01,
                      .bounds = kNonNegative});
  catalog.add(QuantitySpec{.name = kStopTime,
                           .meaning = "the first tested time at which until held",
                           .scope = QuantitySpec::Scope::trajectory});
}

std::shared_ptr<const Condition> Condition::of(const Catalog& catalog, const Model& model,
                                               const Point& point) {
  if (model.point.find(kUntil) == nullptr ||
      catalog.built_in_part(model.point).find(kUntil) == nullptr)
    return nullptr;
  return std::make_shared<const Condition>(catalog, model, with_defaults(point, model));
}

Condition::Condition(const Catalog& catalog, const Model& model, const Point& point)
    : process_(*model.process),
      engine_(model.engine),
      measures_(catalog, process_, point, {{kUntil, point.text(kUntil)}}),
      interval_(interval_of(catalog.built_in_part(point), static_cast<double>(process_.size()))) {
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
  if (is_plain) program_.emplace(graph, root);
}

std::int64_t Condition::test_after(std::int64_t step) const {
  if (step < 0) return 0;
  for (auto count = static_cast<std::int64_t>(static_cast<double>(step) / interval_);; ++count) {
    const double place = count == 0 ? 0 : static_cast<double>(count) * interval_;
    if (place > 0x1p62) return kNever;
    if (const std::int64_t test = std::llround(place); test > step) return test;
  }
}

bool Condition::holds(double alpha, const std::function<void(const Recorder&)>& observe) const {
  const std::span own = std::span(measures_.quantities()).first(1);
  Columns columns = blank_columns(own, 1);
  measures_.record({own, columns, 0}, alpha, observe);
  return std::abs(columns[0][0]) > 0;
}

double Condition::seconds(std::int64_t steps) const {
  const bool is_screened = engine_ == Engine::reduced && screen(*process_.lanes());
  const double each = is_screened ? 4e-9
                                  : 1e-6 + measures_.seconds() +
                                        process_.cost(engine_, steps, {}).observation_seconds;
  return static_cast<double>(steps) / interval_ * each;
}

std::optional<Condition::Screen> Condition::screen(const LaneStates& states) const {
  if (!program_) return std::nullopt;
  Screen screen;
  screen.condition_ = this;
  screen.variables_.resize(variables_.size() + 1);
  screen.arrays_.resize(variables_.size());
  for (const std::string& name : variables_) {
    screen.gauges_.push_back(name == "alpha" ? nullptr : states.gauge(name));
    if (name != "alpha" && !screen.gauges_.back()) return std::nullopt;
  }
  return screen;
}

const Lanes& Condition::Screen::values(std::size_t lanes, std::int64_t step) {
  for (std::size_t n = 0; n < gauges_.size(); ++n) {
    arrays_[n] = &variables_[n][0];
    if (gauges_[n]) {
      gauges_[n](lanes, variables_[n]);
    } else {
      std::ranges::fill(variables_[n].value, static_cast<double>(step) /
                                                 static_cast<double>(condition_->process_.size()));
    }
  }
  condition_->program_->run(lanes, arrays_, std::array{&variables_.back()[0]});
  return variables_.back();
}

}  // namespace learnsweep
