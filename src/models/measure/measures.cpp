// At a recording, all observables are numbers. So a formula is lowered afresh each time, which
// leaves only the fields of an example as variables, for mean(…) to average over.
#include "models/measure/measures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/core/target.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep {
namespace {

using formula::Id;
using formula::Mistake;
using formula::Syntax;

/// Stands for any number that is not known until a recording.
constexpr std::size_t kUnknown = formula::kMaxVariables - 1;

bool is_scalar_observable(const QuantitySpec& spec) {
  return spec.scope == QuantitySpec::Scope::history && spec.axes.empty();
}

/// The observable that a name means. Without a target's matrices, Q[1,1] and R[1,1] may be q and r.
std::string observable_named(const std::string& name, const Process& process,
                             const Target* target) {
  const std::string word = folded(name);
  const bool is_single = target == nullptr && process.students() == 1 && process.teachers() == 1;
  return is_single && (word == "q[1,1]" || word == "r[1,1]") ? word.substr(0, 1) : name;
}

std::optional<double> key_value(const Point& point, const std::string& name) {
  const auto* number = std::get_if<double>(point.find(name));
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

/// The place in Q or R that a name such as "q[1,2]" means, if the target has it.
struct MatrixEntry {
  static std::optional<MatrixEntry> named(const std::string& name, const Target& target) {
    for (const char matrix : {'q', 'r'}) {
      if (!name.starts_with(matrix) || std::ranges::count(name, ',') != 1 || name[1] != '[')
        continue;
      const MatrixEntry entry{matrix == 'q', std::stoul(name.substr(2)) - 1,
                              std::stoul(name.substr(name.find(',') + 1)) - 1};
      const Target::Shape& shape = target.shape();
      if (entry.row < shape.students &&
          entry.column < (entry.in_q ? shape.students : shape.teachers))
        return entry;
    }
    return std::nullopt;
  }

  bool in_q;
  std::size_t row;
  std::size_t column;
};

/// The value of a name such as "v[2]" or "biases[1]", if the target has it.
std::optional<double> scalar_named(const std::string& name, const Target::Shape& shape,
                                   const Scalars& scalars) {
  const bool is_output = name.starts_with("v[") && shape.classes == 0;
  if ((!is_output && !name.starts_with("biases[")) || name.find(',') != std::string::npos ||
      shape.one_field)
    return std::nullopt;
  const std::size_t unit = std::stoul(name.substr(name.find('[') + 1)) - 1;
  if (unit >= shape.students) return std::nullopt;
  return is_output ? scalars.output(unit) : scalars.bias(unit);
}

double largest_cosine(const Overlaps& overlaps, const Target& target) {
  const Matrix r = target.with_teachers(overlaps);
  const std::optional<Matrix>& basis = target.shape().basis;
  double largest = 0;
  for (std::size_t k = 0; k < r.rows(); ++k) {
    const double q = overlaps.squared_length(k);
    for (std::size_t m = 0; m < r.columns() && q > 0; ++m)
      largest =
          std::max(largest, std::abs(r(k, m)) / std::sqrt(q * (basis ? basis->gram(m, m) : 1)));
  }
  return largest;
}

}  // namespace

std::vector<std::string> measure_variables(const Catalog& catalog) {
  std::vector<std::string> names{"alpha"};
  for (const QuantitySpec& spec : catalog.quantities()) {
    if (is_scalar_observable(spec)) names.push_back(spec.name);
  }
  names.insert(names.end(),
               {"cosine", "Q[1,1]", "R[1,1]", "v[1]", "biases[1]", "f", "h", "h1", "b", "b1", "y"});
  return names;
}

std::vector<QuantitySpec> measure_specs(const std::map<std::string, std::string>& formulas) {
  constexpr auto kTheory = QuantitySpec::Scope::theory;
  std::vector<QuantitySpec> specs;
  for (const auto& [name, text] : formulas) {
    specs.push_back({.name = name, .meaning = text, .always = true, .roles = QuantityRoles{}});
    specs.push_back({"theory_" + name, name + ", for infinite N", kTheory, {}, "", true});
    specs.push_back({"theory_var_" + name,
                     "N times the variance of " + name + ", for infinite N",
                     kTheory,
                     {},
                     "",
                     true});
  }
  return specs;
}

Point with_defaults(Point point, const Model& model) {
  for (const auto& [key, value] : model.point.values()) point.set(key, value);
  return point;
}

Measures::Measures(const Catalog& catalog, const Process& process, Point point,
                   const std::map<std::string, std::string>& formulas)
    : process_(process), point_(std::move(point)) {
  const auto* built_in = dynamic_cast<const TargetProcess*>(&process);
  if (built_in != nullptr && built_in->target().shape().teaches) target_ = &built_in->target();
  for (const auto& [name, text] : formulas) {
    try {
      Entry entry{name, formula::parse(text)};
      try_out(catalog, entry);
      entries_.push_back(std::move(entry));
    } catch (const Mistake& mistake) {
      mistakes_.emplace(name, mistake);
    }
  }
}

void Measures::need(Quantity quantity) {
  if (std::ranges::count(inputs_, quantity.name, &Quantity::name) == 0)
    inputs_.push_back(std::move(quantity));
}

void Measures::try_out(const Catalog& catalog, const Entry& entry) {
  formula::Graph graph;
  const Id unknown = graph.variable(kUnknown);
  bool has_flow = process_.provides("theory_q");
  bool has_variance = process_.provides("theory_var_q");
  const Syntax* last_field = nullptr;
  const auto need_state = [&] {
    needs_state_ = true;
    return unknown;
  };
  const auto resolve = [&](const Syntax& name) {
    const std::string word = folded(name.text);
    if (const auto number = key_value(point_, name.text)) return graph.constant(*number);
    if (word == "alpha") return unknown;
    const QuantitySpec* spec =
        catalog.find_quantity(observable_named(name.text, process_, target_));
    if (spec != nullptr && is_scalar_observable(*spec) && process_.provides(spec->name)) {
      need({.name = spec->name});
      has_flow &= spec->record.empty() && process_.provides("theory_" + spec->name);
      if (target_ != nullptr) seconds_ += target_->quantity_seconds(spec->name);
      has_variance &= process_.provides("theory_var_" + spec->name);
      return unknown;
    }
    if (target_ != nullptr) {
      if (word == "cosine" || MatrixEntry::named(word, *target_) ||
          scalar_named(word, target_->shape(), {}))
        return need_state();
      if (const std::optional<Id> value =
              target_->example_value(word, {target_->start().limit}, graph)) {
        last_field = &name;
        return *value;
      }
    }
    throw Mistake(name.at, name.text + " does not exist in this model",
                  "Name only what the model has; \"learnsweep models\" lists that.");
  };
  const auto average = [&](const Syntax& call, Id argument) {
    if (target_ == nullptr)
      throw Mistake(call.at, "this model has no law of examples to average over",
                    "Leave mean out.");
    Expression inner;
    inner.root = inner.graph.copy(graph, argument, [&](std::size_t variable) {
      return variable == kUnknown ? inner.graph.constant(0.7) : inner.graph.variable(variable);
    });
    const formula::MeanEffort effort = target_->mean_effort(inner);
    seconds_ += effort.seconds;
    if (effort.sampled && std::ranges::count(sampled_, entry.name) == 0)
      sampled_.push_back(entry.name);
    return need_state();
  };
  const Id result = formula::lower(entry.formula, graph, {resolve, average});
  if (last_field != nullptr && formula::Variables(graph[result].variables).reset(kUnknown).any()) {
    throw Mistake(last_field->at, "an example's fields and label exist only inside mean(...)",
                  "Average over the example, as in mean(y*h).");
  }
  seconds_ += 2e-7 * static_cast<double>(graph.size());
  quantities_.push_back({entry.name});
  if (has_flow) quantities_.push_back({"theory_" + entry.name, QuantitySpec::Scope::theory});
  // A sampled mean has no derivative to speak of.
  if (has_flow && has_variance && std::ranges::count(sampled_, entry.name) == 0)
    quantities_.push_back({"theory_var_" + entry.name, QuantitySpec::Scope::theory});
}

std::string Measures::caveat() const {
  if (sampled_.empty()) return "";
  if (target_->shape().is_sampled())
    return fmt::format("The mean in {} is taken over test inputs.", listed(sampled_, "and"));
  return fmt::format(
      "The mean in {} has too many fields for quadrature. It is sampled, and good to 0.5%.",
      listed(sampled_, "and"));
}

/// The formulas' values at one recording.
class Measures::Reading {
 public:
  Reading(const Measures& owner, const Recorder& recorder, double alpha,
          const std::optional<RuleState>& state)
      : owner_(owner), recorder_(recorder), alpha_(alpha), state_(state) {}

  Average value(const Entry& entry) {
    Average result{.reason = "its formula has no value there"};
    const auto resolve = [this](const Syntax& name) { return named(name.text); };
    const auto average = [&](const Syntax& /*call*/, Id argument) {
      if (!state_) return graph_.constant(NAN);
      const Average mean = owner_.target_->mean({graph_, argument}, *state_);
      if (std::isnan(mean.value)) result.reason = mean.reason;
      return graph_.constant(mean.value);
    };
    result.value = graph_[formula::lower(entry.formula, graph_, {resolve, average})].value;
    return result;
  }

 private:
  Id named(const std::string& name) {
    const std::string word = folded(name);
    if (const auto number = key_value(owner_.point_, name)) return graph_.constant(*number);
    if (word == "alpha") return graph_.constant(alpha_);
    const std::string observable = observable_named(name, owner_.process_, owner_.target_);
    if (std::ranges::count(owner_.inputs_, observable, &Quantity::name) > 0)
      return graph_.constant(recorder_.slot(observable).front());
    if (!state_) return graph_.constant(NAN);
    const Target& target = *owner_.target_;
    if (const auto value = target.example_value(word, *state_, graph_)) return *value;
    if (const auto scalar = scalar_named(word, target.shape(), state_->scalars))
      return graph_.constant(*scalar);
    const Overlaps& overlaps = state_->overlaps;
    const std::optional<MatrixEntry> entry = MatrixEntry::named(word, target);
    if (!entry) return graph_.constant(largest_cosine(overlaps, target));
    const auto [in_q, row, column] = *entry;
    return graph_.constant(in_q ? overlaps.across.gram(row, column) +
                                      overlaps.along.gram(row, column)
                                : target.with_teachers(overlaps)(row, column));
  }

  const Measures& owner_;
  const Recorder& recorder_;
  double alpha_;
  const std::optional<RuleState>& state_;  ///< empty without an estimate, and once it has diverged
  formula::Graph graph_;
};

void Measures::record(const Recorder& recorder, double alpha,
                      const std::function<void(const Recorder&)>& observe) const {
  Columns columns = blank_columns(inputs_, 1);
  const Recorder spare(inputs_, columns, 0);
  const Recorder both = recorder.with_spare(spare);
  std::optional<RuleState> state;
  observe(needs_state_ ? both.with_state(state) : both);
  if (state) state->alpha = alpha;
  for (const Entry& entry : entries_) {
    if (recorder.wants(entry.name))
      record_average(recorder, entry.name, Reading(*this, both, alpha, state).value(entry));
  }
}

}  // namespace learnsweep
