#include "models/core/process.hpp"

#include <cmath>

#include <fmt/format.h>

#include "models/core/row_layout.hpp"
#include "models/core/student.hpp"
#include "models/core/update_map.hpp"
#include "models/inputs/component_groups.hpp"
#include "numerics/input_block.hpp"

namespace learnsweep {

void RuleProcess::read_last_keys(Keys& keys) {
  const bool has_rate = keys.has_read("eta");
  if (has_rate && !traits_.variance) stepping_ = Stepping::read(keys);
  links_ = stepping_.links(static_cast<double>(size()), students(), traits_.normalises);
  links_.insert(links_.end(), own_links_.begin(), own_links_.end());
  if (!has_rate) return;
  schedule_ = Schedule::read(keys);
  if (traits_.normalises && !traits_.variance) {
    held_lengths_ = {1};
  } else if (stepping_.constraint != Constraint::none) {
    const Start& start = target().start();
    for (std::size_t k = 0; k < students(); ++k) held_lengths_.push_back(start.squared_length(k));
    if (std::ranges::min(held_lengths_) == 0) {
      throw Refusal("constraint", "it keeps each student at its first length, and one starts at 0",
                    "Set q0 above 0.");
    }
  }
}

void RuleProcess::check_steps(std::int64_t steps) const {
  if (averages())
    stepping_.averaging->check({static_cast<double>(size()), stepping_.batch},
                               steps / stepping_.batch);
}

std::vector<std::string> RuleProcess::warnings(Engine engine, std::int64_t steps) const {
  std::vector<std::string> sentences = TargetProcess::warnings(engine, steps);
  if (averages() && !stepping_.averaging->timing().depends_on_time() &&
      stepping_.averaging->at(1, 0) == 0) {
    sentences.emplace_back(
        "With averaging: 0, the measured weights stay at the start. Write none to turn it off.");
  }
  return sentences;
}

std::size_t RuleProcess::memories() const {
  std::size_t count = 0;
  for (const LinkKind& link : links_) count += link.memories;
  return count;
}

std::size_t RuleProcess::block_size() const {
  constexpr std::size_t kLeast = 8;
  if (!traits_.takes_packed || !InputBlock::is_worthwhile(students(), size())) return 0;
  const auto batch = static_cast<std::size_t>(stepping_.batch);
  if (batch >= kLeast) return std::min(kMaxLanes, (batch + kLeast - 1) / kLeast * kLeast);
  if (!links_.empty()) return 0;
  // The products of the examples with each other must be few beside those with the students.
  return students() < 24 ? kLeast : students() < 128 ? 2 * kLeast : kMaxLanes;
}

std::string RuleProcess::why_irreducible() const {
  if (target().shape().is_wide)
    return fmt::format("it needs K and M of at most {}, and N of at least K + M", kMaxUnits);
  if (stepping_.batch > 1 && !inputs().is_normal_across())
    return "a batch needs isotropic Gaussian inputs there";
  if (stepping_.batch > 1 && traits_.reads_input_norm)
    return "a batch there does not know each example's x2";
  if (!stepping_.is_linear())
    return "the optimiser is not linear in g, w and its memories, so it needs each weight";
  const std::size_t turns = teacher_drift().rate > 0 ? teachers() - 1 : 0;
  if (const std::size_t least = teachers() + followed_vectors() + turns;
      least > teachers() + students() && size() < least)
    return fmt::format("to follow this update it needs N of at least {}", least);
  return "";
}

NoiseNeeds RuleProcess::noise_needs() const {
  NoiseNeeds needs = target().noise_needs();
  needs.rest = stepping_.batch == 1;
  return needs;
}

Point RuleProcess::in_single_steps() const {
  Point changes;
  if (stepping_.batch > 1) changes.set("batch", 1.0);
  if (!stepping_.optimiser || !stepping_.is_linear()) return changes;
  const double boost = linear_update().gain();
  changes.set("optimiser", "sgd");
  changes.set("momentum", 0.0);
  changes.set("eta", boost * stepping_.rate.eta);
  if (stepping_.rate.weight_decay > 0)
    changes.set("weight_decay", stepping_.rate.weight_decay / boost);
  if (trained_outputs() > 0) changes.set("eta_output", boost * traits_.output_rate);
  if (trained_biases() > 0) changes.set("eta_bias", boost * traits_.bias_rate);
  return changes;
}

void RuleProcess::report(const RuleState& state, const Recorder& recorder) const {
  target().report(state, recorder);
  if (traits_.variance) recorder.set("c", state.variance);
  if (one_field() && state.overlaps.squared_length() < 1e10 * kLiftedLength) {
    for (const char* name : {"q", "r", "Q", "R"}) recorder.set(name, 0.0);
  }
}

std::vector<std::string> RuleProcess::order_names() const {
  if (has_shells() || inputs().reuse() != nullptr || inputs().features() != nullptr ||
      target().shape().is_wide)
    return {};
  std::vector<std::string> names = target().order_names();
  if (traits_.variance) names.emplace_back("c");
  for (std::size_t n = 0; n < trained_outputs(); ++n) {
    names.push_back(target().shape().classes > 0
                        ? fmt::format("v_class[{},{}]", n % students(), n / students())
                        : fmt::format("v[{}]", n));
  }
  for (std::size_t k = 0; k < trained_biases(); ++k) names.push_back(fmt::format("biases[{}]", k));
  return names;
}

std::size_t RuleProcess::overlap_count() const {
  const std::size_t triangle = students() * (students() + 1) / 2;
  return triangle + (target().shape().teaches ? students() * teachers() : 0);
}

std::vector<double> RuleProcess::to_order(const OrderParameters& order,
                                          const RuleState& state) const {
  return to_order(order.list(), state.variance, state.scalars);
}

std::vector<double> RuleProcess::to_order(std::vector<double> list, double variance,
                                          const Scalars& scalars) const {
  list.resize(overlap_count());
  if (traits_.variance) list.push_back(variance);
  append_trained(scalars, list);
  return list;
}

void RuleProcess::append_trained(const Scalars& scalars, std::vector<double>& list) const {
  for (std::size_t n = 0; n < trained_outputs(); ++n) list.push_back(scalars.output(n));
  for (std::size_t k = 0; k < trained_biases(); ++k) list.push_back(scalars.bias(k));
}

Scalars RuleProcess::scalars_from(std::span<const double> list) const {
  Scalars scalars = target().start_scalars(nullptr);
  const auto outputs = list.last(trained_scalars()).first(trained_outputs());
  const auto biases = list.last(trained_biases());
  if (!outputs.empty()) scalars.outputs.assign(outputs.begin(), outputs.end());
  if (!biases.empty()) scalars.biases.assign(biases.begin(), biases.end());
  return scalars;
}

std::vector<double> RuleProcess::class_sums(std::span<const double> list) const {
  const Target::Shape& shape = target().shape();
  const std::size_t count = shape.has_outputs ? trained_outputs() : trained_biases();
  if (shape.classes == 0 || count == 0) return {};
  std::vector<double> start;
  append_trained(target().start_scalars(nullptr), start);
  std::vector sums(count / shape.classes, 1.0);
  for (std::size_t n = 0; n < count; ++n)
    sums[n % sums.size()] += list.last(start.size())[n] - start[n];
  return sums;
}

std::optional<RuleState> RuleProcess::from_order(std::span<const double> order) const {
  std::vector<double> list(students() * (students() + teachers()));
  std::ranges::copy(order.first(overlap_count()), list.begin());
  auto overlaps = Overlaps::with(OrderParameters::from_list(list, students(), teachers()));
  const double variance = traits_.variance ? order.back() : 0;
  if (!overlaps || !(variance >= 0)) return std::nullopt;
  if (traits_.normalises) {
    const double q = order[0];
    if (variance > 1 || (q == 0 && variance < 1)) return std::nullopt;
    const double factor = q == 0 ? 0 : std::sqrt((1 - variance) / q);
    overlaps->scale_student(0, factor);
  }
  for (std::size_t k = 0; k < held_lengths_.size() && !traits_.normalises; ++k) {
    if (overlaps->squared_length(k) == 0) return std::nullopt;
    overlaps->scale_student(k, std::sqrt(held_lengths_[k] / overlaps->squared_length(k)));
  }
  return RuleState{std::move(*overlaps), variance, scalars_from(order)};
}

bool RuleProcess::provides(std::string_view quantity) const {
  const bool fluctuation = quantity.starts_with("theory_var_");
  if (fluctuation || quantity.starts_with("theory_")) {
    const std::string_view name = quantity.substr(quantity.find('_', fluctuation ? 7 : 0) + 1);
    if (name == "eg_sign") return !fluctuation && provides(name) && provides("theory_eg");
    if (name == "q" || name == "r" || name == "eg" || name == "c") {
      const bool has_variance =
          predicts_variances() && (name != "eg" || target().shape().has_smooth_error);
      return provides(name) && closes_flow() && follows_flow() && (!fluctuation || has_variance);
    }
  }
  return quantity == "c" ? traits_.variance.has_value() : target().provides(quantity);
}

Cost RuleProcess::cost(Engine engine, std::int64_t steps,
                       std::span<const Quantity> quantities) const {
  Cost cost = TargetProcess::cost(engine, steps, quantities);
  // A replica on its own fills only one of the lanes in which each student answers, unless its
  // units are packed.
  const bool is_in_lanes = engine == Engine::reduced || has_lane_vectors();
  const auto units = static_cast<double>(students());
  cost.step_seconds += 1e-9 * (is_in_lanes            ? traits_.nanoseconds
                               : traits_.takes_packed ? traits_.nanoseconds + 20 + 4 * units
                                                      : 4 * traits_.nanoseconds + 15 * units);
  if (target().shape().is_wide) {
    // The forces are not saved. A recording copies the weights, and gives each unit a few rows.
    cost.memory_bytes += sizeof(double) * (2 * static_cast<double>(trained_outputs()) + 40 * units);
    cost.measuring_bytes =
        units * (3 * sizeof(double) * static_cast<double>(size() + teachers()) + 6 * sizeof(Lanes));
    if (!stepping_.is_linear() && stepping_.batch == 1)
      cost.memory_bytes += sizeof(double) * units * static_cast<double>(size());
  }
  if (const auto block = static_cast<double>(block_size()); engine == Engine::full && block > 0) {
    const auto n = static_cast<double>(size());
    const bool is_plain = stepping_.batch == 1;
    // Those of plain steps are part of the saved state. Their weights are shown in a copy.
    cost.memory_bytes += sizeof(double) * ((is_plain ? 1 : 2) * block * n + 2 * kMaxLanes * units);
    if (is_plain) cost.measuring_bytes += sizeof(double) * units * n;
    cost.step_matrix_adds = n * (2 * units + (is_plain ? block : 0));
    cost.step_vector_adds =
        4 * n + (is_plain ? block * units
                          : 2 * cost.step_vector_adds / static_cast<double>(stepping_.batch));
    return cost;
  }
  // Within a batch most of the state rests, and a plane needs no rotations.
  if (stepping_.batch > 1 || (engine == Engine::reduced && is_planar())) cost.step_vector_adds /= 2;
  // An optimiser that is not linear takes roots and quotients for each weight.
  if (!stepping_.is_linear()) cost.step_vector_adds *= 1 + 3 / static_cast<double>(stepping_.batch);
  return cost;
}

const LinearUpdate& RuleProcess::linear_update() const {
  return *linear_update_.get(
      [&] { return std::make_unique<const LinearUpdate>(stepping_, static_cast<double>(size())); });
}

bool RuleProcess::closes_flow() const {
  return inputs().closes_flow() || (has_groups(inputs(), size()) && follows_shells() &&
                                    (teachers() == 1 || !has_fixed_teacher(inputs())));
}

std::unique_ptr<Flow> RuleProcess::flow() const {
  return closes_flow() && why_unknown_update().empty() ? flow_of_update(*this) : nullptr;
}

bool RuleProcess::predicts_variances() const {
  return traits_.has_fluctuations && stepping_.is_linear() && why_no_variances().empty();
}

// Those of small steps serve a map while the two agree. With large batches they never do.
std::string_view RuleProcess::why_no_variances() const {
  if (inputs().has_variances()) return "No variances with a spectrum.";
  if (stepping_.batch > 1 &&
      static_cast<double>(stepping_.batch) > kShortLag * static_cast<double>(size()))
    return "No variances: the batch is not small beside N.";
  const std::size_t sets = stepping_.optimiser || averages() ? linear_update().lasting_sets() : 1;
  return sets > 1 && RowLayout(students(), teachers(), sets, 1, trained_scalars()).size >
                         kMostFluctuating
             ? "No variances: with its memories and averages the flow has too many variables."
             : "";
}

std::string RuleProcess::why_unknown_update() const {
  if (!own_links_.empty()) return "its update has a link that the theory does not know";
  if (!stepping_.is_linear())
    return "the optimiser is not linear, so the order parameters obey no closed equations";
  return (stepping_.optimiser || averages()) && linear_update().flickers()
             ? "the optimiser or the averaging keeps changing from one update to the next"
             : "";
}

std::string RuleProcess::why_no_flow() const {
  if (std::string reason = why_unknown_update(); !reason.empty()) return reason;
  if (closes_flow()) return rule_->why_no_flow();
  if (inputs().is_from_file()) return kDataHaveNoLaw;
  if (inputs().features() != nullptr)
    return "each replica draws its own features, and no equations are known for the mean over "
           "those";
  if (inputs().reuse() != nullptr) return "examples that come again are not independent";
  if (!inputs().has_variances() || inputs().family() != InputLaw::Family::normal)
    return "the fields of these inputs do not become Gaussian as N grows";
  if (!follows_shells()) return "with a spectrum it is worked out only for learners with a rate";
  if (teachers() > 1 && has_fixed_teacher(inputs()))
    return "with a spectrum it is worked out for one fixed teacher, or for random ones";
  return fmt::format("a spectrum of over {} components needs shells", kMostGroupedComponents);
}

std::string RuleProcess::theory_caveat() const {
  if (!why_no_flow().empty()) return target().theory_caveat();
  std::string caveat = target().theory_caveat();
  const auto add = [&](const std::string& sentence) {
    if (caveat.find(sentence) == std::string::npos)
      caveat += (caveat.empty() ? "" : " ") + sentence;
  };
  add(rule_->flow_caveat());
  if (stepping_.optimiser) {
    if (const auto own = flow(); own && own->stride() == 0)
      add("A short memory counts as a change of rate, so the theory is good only to 1%.");
  }
  if (traits_.has_fluctuations) add(std::string(why_no_variances()));
  return caveat;
}

void RuleProcess::predict_at(std::int64_t step, const Recorder& recorder) const {
  // The flow of a rule that normalises begins after the first step has done so.
  if (step > 0 || !traits_.normalises || traits_.variance) return;
  const Start& start = target().start();
  recorder.set("theory_q", start.limit.squared_length());
  recorder.set("theory_r", start.limit.along(0, 0));
  recorder.set("theory_var_r", start.random ? start.limit.squared_length() : 0);
}

}  // namespace learnsweep
