// `learner: formula`: F is typed in the sweep file.
#include "models/rules/formula_rule.hpp"

#include <algorithm>
#include <array>

#include "learnsweep/numerics/simd.hpp"
#include "models/averages/evidence_table.hpp"
#include "models/averages/formula_nodes.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/field_learner.hpp"

namespace learnsweep {
namespace {

enum Variable : std::uint8_t { kH, kY, kQ, kR, kAlpha, kInputNorm, kVariableCount };
constexpr std::array<std::string_view, kVariableCount> kRuleVariables{"h", "y",     "q",
                                                                      "r", "alpha", "x2"};

class FormulaRule final : public Rule {
 public:
  FormulaRule(std::shared_ptr<const Network> target, const RateSchedule& rate, Expression force,
              std::string_view key)
      : target_(std::move(target)),
        rate_(rate),
        force_(std::move(force)),
        program_(force_.graph, force_.root),
        key_(key),
        reads_time_(force_.depends_on(kAlpha)) {}

  [[nodiscard]] Traits traits() const override {
    return {.reads_length = force_.depends_on(kQ),
            .has_fluctuations = !jumps_with(kQ) && !jumps_with(kR),
            .nanoseconds = 0.3 + program_.nanoseconds(),
            .reads_overlap = force_.depends_on(kR),
            .reads_input_norm = force_.depends_on(kInputNorm),
            .typed_key = key_};
  }

  Update respond(const StepTime& time, Exchange& exchange) const override {
    const double alpha = reads_time_ || rate_.decay != 0 ? time.examples / time.size : 0;
    if (reads_time_) std::ranges::fill(exchange.alpha.value, alpha);
    program_.run(exchange.count,
                 {&exchange.field[0][0], &exchange.label[0], &exchange.squared_length[0],
                  &exchange.overlap[0], &exchange.alpha[0], &exchange.input_norm[0]},
                 {&exchange.force[0][0]});
    const double scale = rate_.rate(alpha) * time.inverse_size;
    return {scale, scale * rate_.weight_decay};
  }

  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override {
    if (!why_no_flow().empty()) return nullptr;
    if (!target_->setting().has_field_theory()) return network_flow(process, *target_, forces());
    FieldSetting setting = target_->setting();
    setting.truth = tabulated(setting.truth);
    const auto finder = std::make_shared<FormulaNodes>(setting, force_, kVariableCount);
    const auto nodes = [finder](double alpha, const RuleState& state) {
      const Overlap overlap = only_overlap(state.overlaps);
      const FormulaNodes::Result found =
          finder->at(overlap, std::array{0.0, 0.0, overlap.q(), overlap.r, alpha, 1.0});
      Nodes rows = in_rows(found.nodes);
      rows.error = found.error;
      rows.variance_error = found.fourth_power_error;
      return rows;
    };
    return flow_by_quadrature(process,
                              {.nodes = nodes,
                               .seconds = FormulaNodes::seconds(target_->setting(), force_),
                               .real_labels = setting.kind == FieldSetting::Kind::regression,
                               .is_checked = true});
  }

  void add_jumps(Timetable& timetable, double horizon) const override {
    timetable.add(force_, kAlpha, horizon);
  }

  // The flow takes x2 as 1, which is its limit for all inputs but a mixture.
  [[nodiscard]] std::string why_no_flow() const override {
    if (force_.depends_on(kInputNorm)) {
      if (target_->shape().inputs->activity() < 1) return "x2 has no limit for these inputs";
      if (magnifies_input_norm())
        return "the rule is so sensitive to x2 that its fluctuations matter";
    }
    return target_->setting().has_field_theory() ? "" : why_no_averages(*target_, forces());
  }

  [[nodiscard]] std::string flow_caveat() const override {
    return traits().has_fluctuations ? "" : "No variances: the rule jumps as q or r changes.";
  }

 private:
  /// For a teacher with units, whose averages are taken over a grid.
  [[nodiscard]] NetworkForces forces() const {
    const Integrand own = Integrand::of(force_, 2);
    const Integrand error = target_->error_as_integrand(false);
    return {.force = {std::min(own.degree * error.degree, formula::Graph::kNoPolynomial),
                      own.growth * error.growth, own.is_smooth && error.is_smooth,
                      own.degree * error.noise_degree},
            .nanoseconds = program_.nanoseconds()};
  }

  /// Whether it has a jump that the average over the field does not smooth out.
  [[nodiscard]] bool jumps_with(Variable variable) const {
    if (!force_.depends_on(variable)) return false;
    const Setting& setting = target_->setting();
    const bool has_real_labels =
        setting.kind == Setting::Kind::regression && (!setting.threshold || setting.noise > 0);
    return std::ranges::any_of(force_.graph.needed(force_.root), [&](formula::Id id) {
      const formula::Variables& in = force_.graph[id].variables;
      return formula::jumps(force_.graph[id].op) && in[variable] && !in[kH] &&
             !(has_real_labels && in[kY]);
    });
  }

  /// Whether a change of x2 by one in a million changes F by more than one in ten thousand.
  [[nodiscard]] bool magnifies_input_norm() const {
    double change = 0;
    double size = 0;
    for (const double field : {-1.31, -0.43, 0.27, 1.19}) {
      for (const double label : {-1.0, 1.0}) {
        const auto at = [&](double norm) {
          return force_.graph.evaluate(force_.root, std::array{field, label, 1.0, 0.5, 1.0, norm});
        };
        change += std::abs(at(1 + 1e-6) - at(1 - 1e-6)) / 2;
        size += std::abs(at(1));
      }
    }
    return change > 1e-4 * size;
  }

  std::shared_ptr<const Network> target_;
  RateSchedule rate_;
  Expression force_;
  formula::Program program_;
  std::string_view key_;
  bool reads_time_;
};

std::unique_ptr<Process> build_formula_rule(Keys& keys) {
  const Setting setting = Setting::read(keys, 1);
  const RateSchedule rate = RateSchedule::read(keys);
  auto variables = kRuleVariables;
  if (setting.potential() != nullptr) variables[kY] = "";
  if (setting.is_data || setting.teacher->count() > 1 || setting.teacher->basis())
    variables[kR] = "";
  return make_formula_process(setting, rate, read_formula(keys, "rule", variables), "rule");
}

}  // namespace

std::unique_ptr<Process> make_formula_process(const Setting& setting, const RateSchedule& rate,
                                              Expression force, std::string_view key) {
  const auto target = make_target(setting);
  return std::make_unique<RuleProcess>(
      target, std::make_unique<FormulaRule>(target, rate, std::move(force), key));
}

void add_formula_rule(Catalog& catalog) {
  catalog.add(KeySpec{.name = "rule",
                      .meaning = "F, for the learner formula, or in place of a network's gradient",
                      .kind = KeySpec::Kind::formula,
                      .example = "tanh(1 - h)",
                      .variables = {"h", "y", "q", "r", "alpha", "x2", "v", "unit", "f"}});
  catalog.add(LearnerEntry{"formula",
                           "F is the formula in the key rule",
                           {"classification", "regression", "axis"},
                           build_formula_rule});
}

}  // namespace learnsweep
