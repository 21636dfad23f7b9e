// `network`: with f = Σ v_k g(h_k) and δ = −∂loss/∂f, the forces are F_k = δ v_k g′(h_k), or those
// of a typed rule, and δ g(h_k) for v_k.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "learnsweep/numerics/simd.hpp"
#include "models/catalog/entries.hpp"
#include "models/core/update_facts.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/network_theory.hpp"

namespace learnsweep {
namespace {

constexpr std::array<std::string_view, 2> kLossVariables{"f", "y"};
/// Those that change with the example come first.
constexpr std::array<std::string_view, 7> kUnitRuleVariables{"h",    "f",     "y", "v",
                                                             "unit", "alpha", "x2"};
constexpr std::size_t kRuleTime = 5;
constexpr std::size_t kRuleInputNorm = 6;

/// Unlike Lanes, it is not cleared at every step.
using Scratch = std::array<double, kMaxLanes>;

/// A formula, ready to run.
struct Typed {
  explicit Typed(Expression given)
      : expression(std::move(given)), program(expression.graph, expression.root) {}

  Expression expression;
  formula::Program program;
};

/// δ; empty for the squared error.
std::optional<Typed> read_descent(Keys& keys) {
  static const std::map<std::string, std::string> named{
      {"logistic", "softplus(-y*f)"}, {"hinge", "max(0, 1 - y*f)"}, {"correlation", "-y*f"}};
  const std::string given = keys.choice("loss");
  if (given == "square") return std::nullopt;
  Expression loss;
  if (const auto found = named.find(given); found == named.end()) {
    loss = read_formula(keys, "loss", kLossVariables);
  } else {
    const auto variable = [&](const formula::Syntax& name) {
      return loss.graph.variable(name.text == "f" ? 0 : 1);
    };
    loss.root = formula::lower(formula::parse(found->second), loss.graph, {variable});
  }
  if (!loss.depends_on(0)) {
    throw Refusal("loss", "it does not depend on f, so there is nothing to learn",
                  "Give a name, or a formula such as abs(y - f).");
  }
  loss.root = loss.graph.apply(formula::Op::negate, loss.graph.derivative(loss.root, 0));
  return Typed(std::move(loss));
}

class Backpropagation final : public Rule {
 public:
  Backpropagation(std::shared_ptr<const Network> network, Keys& keys)
      : network_(std::move(network)),
        activation_(network_->activation()),
        rate_(RateSchedule::read(keys)),
        output_rate_{keys.optional_number("eta_output").value_or(0), rate_.decay, rate_.time},
        descent_(read_descent(keys)) {
    if (keys.is_set("rule")) rule_.emplace(read_formula(keys, "rule", kUnitRuleVariables));
  }

  [[nodiscard]] Traits traits() const override {
    const auto students = static_cast<double>(network_->shape().students);
    const double unit = activation_.nanoseconds(true) +
                        (rule_ ? 0.5 + rule_->program.nanoseconds() : 0) +
                        (output_rate_.eta > 0 ? 0.4 : 0);
    const bool is_typed =
        descent_ || !activation_.named() || network_->setting().has_typed_teacher();
    return {.has_fluctuations = has_affordable_variances(*network_),
            .nanoseconds = network_->teacher().nanoseconds() + students * unit +
                           (descent_ ? descent_->program.nanoseconds() : 0),
            .reads_input_norm = rule_ && rule_->expression.depends_on(kRuleInputNorm),
            .typed_key = rule_      ? "rule"
                         : is_typed ? "the activation, target or loss"
                                    : "",
            .output_rate = output_rate_.eta};
  }

  Update respond(const StepTime& time, Exchange& exchange) const override {
    const double alpha = time.examples / time.size;
    const double rate = rate_.rate(alpha) / time.size;
    if (descent_ || rule_) {
      respond_with_formulas(alpha, rate, exchange);
    } else if (exchange.count == 1) {
      respond_to_one(rate, exchange);
    } else {
      respond_to_many(rate, exchange);
    }
    return {1, rate * rate_.weight_decay, output_rate_.rate(alpha) * time.inverse_size};
  }

  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override {
    return network_flow(process, *network_, forces());
  }

  void add_jumps(Timetable& timetable, double horizon) const override {
    if (rule_) timetable.add(rule_->expression, kRuleTime, horizon);
  }

  [[nodiscard]] std::string why_no_flow() const override {
    if (network_->has_random_outputs())
      return "the output weights start at random, and do not self-average";
    if (traits().reads_input_norm && !network_->shape().inputs->is_standard_normal())
      return "x2 is taken as 1 only for Gaussian inputs";
    if (network_->shape().inputs->activity() < 1 && output_rate_.eta > 0 && activation_.at(0) != 0)
      return "the atom of these inputs moves the output weights, since g(0) is not 0";
    if (std::string reason = why_no_averages(*network_, forces()); !reason.empty()) return reason;
    if (!network_->start().random || specialisations() <= 1) return "";
    return "from a random start it stays on the plateau, " + std::string(kLeftByChance) +
           "; start: exact with r0 above 0 has one";
  }

  /// The flow keeps equal columns of R equal.
  [[nodiscard]] std::string flow_caveat() const override {
    const Matrix r = network_->with_teachers(network_->start().limit);
    std::set<std::vector<double>> columns;
    for (std::size_t m = 0; m < r.columns(); ++m)
      columns.emplace(r.column(m).begin(), r.column(m).end());
    if (columns.size() < specialisations() && network_->teacher().has_equal_units()) {
      return "The start is symmetric in the teachers, so the flow stays on a plateau that finite "
             "systems can leave at alpha of order ln N.";
    }
    if (specialisations() > 1 && students_are_alike()) {
      return "The start is symmetric in the students, so the flow stays on a plateau that finite "
             "systems can leave at alpha of order ln N.";
    }
    return has_affordable_variances(*network_) ? network_->theory_caveat()
                                               : "No variances: there are too many units.";
  }

 private:
  /// How many teachers the students could tell apart.
  [[nodiscard]] std::size_t specialisations() const {
    const Target::Shape& shape = network_->shape();
    return activation_.degree() > 1 ? std::min(shape.students, shape.teachers) : 1;
  }

  [[nodiscard]] bool students_are_alike() const {
    const RuleState start{network_->start().limit, 0, network_->start_outputs(nullptr)};
    const OrderParameters order = start.overlaps.order_parameters();
    bool alike = !rule_;
    for (std::size_t k = 1; k < order.q.rows(); ++k) {
      alike = alike && order.q(k, k) == order.q(0, 0) && start.output(k) == start.output(0);
      for (std::size_t m = 0; m < order.r.columns(); ++m)
        alike = alike && order.r(k, m) == order.r(0, m);
    }
    return alike;
  }

  [[nodiscard]] NetworkForces forces() const {
    const Integrand error = network_->error_as_integrand(false);
    Integrand force = network_->error_as_integrand(true);
    if (const std::optional<Typed>& typed = rule_ ? rule_ : descent_) {
      // It takes the place of the error, with arguments that are as large as that.
      const Integrand own = Integrand::of(typed->expression, rule_ ? 3 : 2);
      force = {
          std::min(force.degree + (own.degree - 1) * error.degree, formula::Graph::kNoPolynomial),
          std::max(force.growth + (own.growth - 1) * error.growth, own.growth),
          force.is_smooth && own.is_smooth, force.noise_degree * own.degree};
      force.degree = std::max({force.degree, error.degree, own.degree});
    }
    if (rule_ && descent_) force.degree = formula::Graph::kNoPolynomial;
    return {force, !descent_ && !rule_ && !network_->draws_labels(), rate_, output_rate_.eta};
  }

  /// Leaves g in the output forces, g′ in the forces, and takes the student's answer from `error`.
  void take_answer_from(double* error, Exchange& exchange) const {
    for (std::size_t k = 0; k < exchange.field.size(); ++k) {
      double* const value = &exchange.output_force[k][0];
      const double* const weight = &exchange.output[k][0];
      activation_.apply(exchange.count, &exchange.field[k][0], value, &exchange.force[k][0]);
      for_each_pack(exchange.count, [=](std::size_t i) {
        store(error + i, load(error + i) - load(weight + i) * load(value + i));
      });
    }
  }

  /// Turns those into the forces.
  void propagate(const double* descent, double rate, Exchange& exchange) const {
    for (std::size_t k = 0; k < exchange.field.size(); ++k) {
      double* const force = &exchange.force[k][0];
      double* const value = &exchange.output_force[k][0];
      const double* const weight = &exchange.output[k][0];
      for_each_pack(exchange.count, [=](std::size_t i) {
        store(force + i, rate * load(descent + i) * (load(weight + i) * load(force + i)));
      });
      if (output_rate_.eta > 0)
        for_each_pack(exchange.count, [=](std::size_t i) {
          store(value + i, load(descent + i) * load(value + i));
        });
    }
  }

  void respond_to_many(double rate, Exchange& exchange) const {
    Lanes error = exchange.label;
    take_answer_from(&error[0], exchange);
    propagate(&error[0], rate, exchange);
  }

  /// The same bits, with the units side by side in the registers.
  void respond_to_one(double rate, Exchange& exchange) const {
    const std::size_t units = exchange.field.size();
    std::array<double, kMaxUnits> fields;
    std::array<double, kMaxUnits> outputs;
    std::array<double, kMaxUnits> slopes;
    gather(units, fields.data(), [&](std::size_t k) { return exchange.field[k][0]; });
    activation_.apply(units, fields.data(), outputs.data(), slopes.data());
    double error = exchange.label[0];
    for (std::size_t k = 0; k < units; ++k) error -= exchange.output[k][0] * outputs[k];
    for (std::size_t k = 0; k < units; ++k) {
      store(&exchange.force[k][0], Pack(rate * error * (exchange.output[k][0] * slopes[k])));
      store(&exchange.output_force[k][0], Pack(error * outputs[k]));
    }
  }

  void respond_with_formulas(double alpha, double rate, Exchange& exchange) const {
    const std::size_t count = exchange.count;
    Scratch answer;
    Scratch descent;
    for_each_pack(count, [&](std::size_t i) { store(&answer[i], Pack(0.0)); });
    take_answer_from(answer.data(), exchange);
    for_each_pack(count, [&](std::size_t i) {
      store(&descent[i], load(&exchange.label[i]) + load(&answer[i]));
      store(&answer[i], -load(&answer[i]));
    });
    if (descent_)
      descent_->program.run(count, {answer.data(), &exchange.label[0]}, {descent.data()});
    propagate(descent.data(), rate, exchange);
    if (!rule_) return;
    for_each_pack(count, [&](std::size_t i) { store(&exchange.alpha[i], Pack(alpha)); });
    Scratch unit;
    for (std::size_t k = 0; k < exchange.field.size(); ++k) {
      double* const force = &exchange.force[k][0];
      for_each_pack(count,
                    [&](std::size_t i) { store(&unit[i], Pack(static_cast<double>(k + 1))); });
      rule_->program.run(
          count,
          {&exchange.field[k][0], answer.data(), &exchange.label[0], &exchange.output[k][0],
           unit.data(), &exchange.alpha[0], &exchange.input_norm[0]},
          {force});
      for_each_pack(count, [=](std::size_t i) { store(force + i, rate * load(force + i)); });
    }
  }

  std::shared_ptr<const Network> network_;
  const UnitFunction& activation_;
  RateSchedule rate_;
  RateSchedule output_rate_;
  std::optional<Typed> descent_;
  std::optional<Typed> rule_;
};

std::unique_ptr<Process> build_network(Keys& keys) {
  const auto network = make_target(Setting::read(keys, 1, StudentForm::Kind::network));
  return std::make_unique<RuleProcess>(network, std::make_unique<Backpropagation>(network, keys));
}

}  // namespace

void add_network_learner(Catalog& catalog) {
  catalog.add(KeySpec{.name = "loss",
                      .meaning = "what a network's gradient descends",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "square",
                      .choices = {"square", "logistic", "hinge", "correlation"},
                      .variables = {kLossVariables.begin(), kLossVariables.end()}});
  catalog.add(KeySpec{.name = "eta_output",
                      .meaning = "learning rate of the output weights",
                      .bounds = kMagnitude,
                      .fallback_note = "0"});
  catalog.add(LearnerEntry{"sgd", "the same as network", {"committee", "formula"}, build_network});
  catalog.add(
      LearnerEntry{"network",
                   "two layers with K hidden units, trained by back-propagation or by a typed rule",
                   {"classification", "regression"},
                   build_network});
}

}  // namespace learnsweep
