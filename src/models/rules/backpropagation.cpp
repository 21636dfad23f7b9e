// `network`: with f = Σ v_k g(h_k) and δ = −∂loss/∂f, the forces are F_k = δ v_k g′(h_k), or those
// of a typed rule, and δ g(h_k) for v_k. A bias is added to h_k, and feels F_k. With several
// classes there is an f and a δ for each.
#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "learnsweep/numerics/simd.hpp"
#include "models/catalog/entries.hpp"
#include "models/core/update_facts.hpp"
#include "models/inputs/entries.hpp"
#include "models/rules/entries.hpp"
#include "models/rules/layers.hpp"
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

/// δ; empty for the squared error and for softmax.
std::optional<Typed> read_descent(Keys& keys, bool has_classes) {
  static const std::map<std::string, std::string> named{
      {"logistic", "softplus(-y*f)"}, {"hinge", "max(0, 1 - y*f)"}, {"correlation", "-y*f"}};
  const std::string given = keys.choice("loss", has_classes ? "softmax" : "square");
  if (has_classes && given != "softmax")
    throw Refusal("loss", "a student with an output for each class needs softmax",
                  "Leave loss out.");
  if (!has_classes && given == "softmax") {
    throw Refusal("loss", "softmax needs an output for each class, and this student has one",
                  "For two classes, logistic is the same loss.");
  }
  if (given == "square" || has_classes) return std::nullopt;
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
        is_direct_(network_->setting().student.kind == StudentForm::Kind::field_for_each_class),
        classes_(network_->shape().classes),
        output_rate_{is_direct_ ? 0 : keys.optional_number("eta_output").value_or(0), rate_.decay,
                     rate_.time},
        bias_rate_{keys.number("eta_bias"), rate_.decay, rate_.time},
        descent_(read_descent(keys, classes_ > 0)) {
    if (classes_ == 0 && keys.is_set("rule"))
      rule_.emplace(read_formula(keys, "rule", kUnitRuleVariables));
  }

  [[nodiscard]] Traits traits() const override {
    const auto students = static_cast<double>(network_->shape().students);
    const double unit = activation_.nanoseconds(true) +
                        (rule_ ? 0.5 + rule_->program.nanoseconds() : 0) +
                        (output_rate_.eta > 0 ? 0.4 : 0);
    const bool is_typed =
        descent_ || !activation_.named() || network_->setting().has_typed_teacher();
    return {.has_fluctuations = has_affordable_variances(*network_),
            .nanoseconds = network_->label_nanoseconds() + students * unit + class_nanoseconds() +
                           (descent_ ? descent_->program.nanoseconds() : 0),
            .reads_input_norm = rule_ && rule_->expression.depends_on(kRuleInputNorm),
            .typed_key = rule_      ? "rule"
                         : is_typed ? "the activation, target or loss"
                                    : "",
            .output_rate = output_rate_.eta,
            .bias_rate = bias_rate_.eta,
            .takes_packed = true};
  }

  Update respond(const StepTime& time, Exchange& exchange) const override {
    const double alpha = time.examples / time.size;
    const double rate = rate_.rate(alpha) / time.size;
    if (classes_ > 0) {
      descend_softmax(is_direct_ ? nullptr : &activation_, rate, output_rate_.eta > 0, exchange);
    } else if (descent_ || rule_) {
      respond_with_formulas(alpha, rate, exchange);
    } else if (exchange.count == 1 && !exchange.field.is_packed() && exchange.bias.size() == 0) {
      respond_to_one(rate, exchange);
    } else {
      respond_to_error(rate, exchange);
    }
    return {1, rate * rate_.weight_decay, output_rate_.rate(alpha) * time.inverse_size,
            bias_rate_.eta > 0 ? bias_rate_.rate(alpha) * time.inverse_size : 0};
  }

  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override {
    return network_flow(process, *network_, forces());
  }

  void add_jumps(Timetable& timetable, double horizon) const override {
    if (rule_) timetable.add(rule_->expression, kRuleTime, horizon);
  }

  [[nodiscard]] std::string why_no_flow() const override {
    const Target::Shape& shape = network_->shape();
    if (shape.is_wide) return why_no_averages(*network_, {});
    if (Network::is_random(network_->setting().student.outputs))
      return "the output weights start at random, and do not self-average";
    if (Network::is_random(network_->setting().student.biases))
      return "the biases start at random, and do not self-average";
    if (traits().reads_input_norm && !network_->shape().inputs->is_standard_normal())
      return "x2 is taken as 1 only for Gaussian inputs";
    if (shape.inputs->activity() < 1 &&
        (bias_rate_.eta > 0 || (shape.has_biases && output_rate_.eta > 0)))
      return "the atom of these inputs moves the biases, or through them the output weights";
    if (shape.inputs->activity() < 1 && output_rate_.eta > 0 && activation_.at(0) != 0)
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
    return activation_.degree() > 1 && classes_ == 0 ? std::min(shape.students, shape.teachers) : 1;
  }

  [[nodiscard]] bool students_are_alike() const {
    const RuleState start{network_->start().limit, 0, network_->start_scalars(nullptr)};
    const OrderParameters order = start.overlaps.order_parameters();
    bool alike = !rule_;
    for (std::size_t k = 1; k < order.q.rows(); ++k) {
      alike = alike && order.q(k, k) == order.q(0, 0) &&
              start.scalars.output(k) == start.scalars.output(0) &&
              start.scalars.bias(k) == start.scalars.bias(0);
      for (std::size_t m = 0; m < order.r.columns(); ++m)
        alike = alike && order.r(k, m) == order.r(0, m);
    }
    return alike;
  }

  [[nodiscard]] double class_nanoseconds() const {
    const double units = is_direct_ ? 0 : static_cast<double>(network_->shape().students);
    return static_cast<double>(classes_) * (2 + 0.4 * units);
  }

  [[nodiscard]] NetworkForces forces() const {
    if (classes_ > 0) {
      return {.force = {formula::Graph::kNoPolynomial, 0, false},
              .nanoseconds = class_nanoseconds()};
    }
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
    return {force, !descent_ && !rule_ && !network_->draws_labels(),
            rate_, output_rate_.eta,
            0,     bias_rate_.eta};
  }

  void respond_to_error(double rate, Exchange& exchange) const {
    Scratch error;
    for_each_pack(exchange.count, [&](std::size_t i) { store(&error[i], get(exchange.label, i)); });
    activate_units(activation_, shifted_fields(exchange), exchange);
    subtract_output(exchange, 0, error.data());
    propagate(error.data(), rate, output_rate_.eta > 0, exchange);
  }

  /// The same bits for one replica on the reduced engine, with its units side by side.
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
    const LaneTable& fields = shifted_fields(exchange);
    activate_units(activation_, fields, exchange);
    subtract_output(exchange, 0, answer.data());
    for_each_pack(count, [&](std::size_t i) {
      store(&descent[i], load(&exchange.label[i]) + load(&answer[i]));
      store(&answer[i], -load(&answer[i]));
    });
    if (descent_)
      descent_->program.run(count, {answer.data(), &exchange.label[0]}, {descent.data()});
    propagate(descent.data(), rate, output_rate_.eta > 0, exchange);
    if (!rule_) return;
    std::ranges::fill(exchange.alpha.value, alpha);
    if (fields.is_packed()) {
      for (double* row : {answer.data(), &exchange.label[0], &exchange.input_norm[0]})
        std::fill_n(row + 1, kMaxLanes - 1, *row);
    }
    Scratch unit;
    fields.for_each_run(count, [&](std::size_t first, std::size_t length) {
      const std::size_t row = first / kMaxLanes;
      for (std::size_t i = 0; i < padded(length); ++i)
        unit[i] = static_cast<double>(1 + (fields.is_packed() ? first + i : row));
      double* const force = exchange.force.at() + first;
      rule_->program.run(
          length,
          {fields.at() + first, answer.data(), &exchange.label[0], exchange.output.at() + first,
           unit.data(), &exchange.alpha[0], &exchange.input_norm[0]},
          {force});
      if (exchange.bias.size() > 0) std::copy_n(force, length, exchange.bias_force.at() + first);
      for_each_pack(length, [=](std::size_t i) { store(force + i, rate * load(force + i)); });
    });
  }

  std::shared_ptr<const Network> network_;
  const UnitFunction& activation_;
  RateSchedule rate_;
  bool is_direct_;  ///< whether the fields are the outputs
  std::size_t classes_;
  RateSchedule output_rate_;
  RateSchedule bias_rate_;
  std::optional<Typed> descent_;
  std::optional<Typed> rule_;
};

template <StudentForm::Kind Kind = StudentForm::Kind::network>
std::unique_ptr<Process> build_network(Keys& keys) {
  const auto network = make_target(Setting::read(keys, 1, Kind));
  return std::make_unique<RuleProcess>(network, std::make_unique<Backpropagation>(network, keys));
}

}  // namespace

void add_network_learner(Catalog& catalog) {
  catalog.add(KeySpec{.name = "loss",
                      .meaning = "what a network's gradient descends",
                      .kind = KeySpec::Kind::choice,
                      .fallback = "square",
                      .choices = {"square", "logistic", "hinge", "correlation", "softmax"},
                      .fallback_note = "square; softmax for several classes",
                      .roles = KeyRoles{.follows = {"task"}},
                      .variables = {kLossVariables.begin(), kLossVariables.end()}});
  catalog.add(KeySpec{.name = "eta_output",
                      .meaning = "learning rate of the output weights",
                      .bounds = kMagnitude,
                      .fallback_note = "none, which acts as 0"});
  catalog.add(KeySpec{.name = "eta_bias",
                      .meaning = "learning rate of the biases",
                      .fallback = 0.0,
                      .bounds = kMagnitude});
  catalog.add(
      LearnerEntry{"sgd", "the same as network", {"committee", "formula"}, build_network<>});
  catalog.add(LearnerEntry{"sgd",
                           "a vector for each class, with the softmax loss",
                           {kSeveralClasses},
                           build_network<StudentForm::Kind::field_for_each_class>});
  catalog.add(
      LearnerEntry{"network",
                   "two layers with K hidden units, trained by back-propagation or by a typed rule",
                   {"classification", "regression", kSeveralClasses},
                   build_network<>});
}

}  // namespace learnsweep
