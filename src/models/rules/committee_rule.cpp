// A user's CommitteeRule as a rule of the core.
#include "learnsweep/models/committee_rule.hpp"

#include <array>

#include "models/rules/network_theory.hpp"

namespace learnsweep {
namespace {

class OwnCommitteeRule final : public Rule {
 public:
  OwnCommitteeRule(std::shared_ptr<const Network> committee, const RateSchedule& schedule,
                   std::unique_ptr<const CommitteeRule> rule)
      : committee_(std::move(committee)), schedule_(schedule), rule_(std::move(rule)) {}

  [[nodiscard]] Traits traits() const override {
    return {.nanoseconds = 3 * static_cast<double>(units()),
            .typed_key = committee_->teacher().is_formula() ? "target" : ""};
  }

  Update respond(const StepTime& time, Exchange& exchange) const override {
    const std::size_t students = exchange.field.size();
    std::array<Pack, kMaxUnits> field;
    std::array<Pack, kMaxUnits> output;
    std::array<Pack, kMaxUnits> slope;
    std::array<Pack, kMaxUnits> force;
    const auto numbers = [](auto& packs) { return reinterpret_cast<double*>(packs.data()); };
    for (std::size_t i = 0; i < exchange.count; i += kPackSize) {
      for (std::size_t k = 0; k < students; ++k) {
        field[k] = load(&exchange.field[k][i]);
        force[k] = Pack(0.0);
      }
      committee_->activation().apply(students * kPackSize, numbers(field), numbers(output),
                                     numbers(slope));
      rule_->forces({{field.data(), students},
                     {output.data(), students},
                     {slope.data(), students},
                     load(&exchange.label[i])},
                    {force.data(), students});
      for (std::size_t k = 0; k < students; ++k) store(&exchange.force[k][i], force[k]);
    }
    const double rate = schedule_.rate(time.examples / time.size) / time.size;
    return {rate, rate * schedule_.weight_decay};
  }

  [[nodiscard]] std::unique_ptr<Flow> flow(const RuleProcess& process) const override {
    // Up to here, averages err by less than the audit's own sampling error.
    constexpr std::size_t kMostSampledUnits = 6;
    Integrand force = committee_->error_as_integrand(true);
    if (!rule_->smooth() || !force.is_smooth || units() > kMostSampledUnits) return nullptr;
    force.degree = formula::Graph::kNoPolynomial;
    force.noise_degree *= force.degree;
    return network_flow(process, *committee_, {force});
  }

  [[nodiscard]] std::string why_no_flow() const override {
    return "the averages of this rule are not known accurately enough for theory curves";
  }

 private:
  [[nodiscard]] std::size_t units() const {
    return committee_->shape().students + committee_->shape().teachers;
  }

  std::shared_ptr<const Network> committee_;
  RateSchedule schedule_;
  std::unique_ptr<const CommitteeRule> rule_;
};

}  // namespace

std::unique_ptr<Process> make_committee_process(
    Keys& keys, const std::function<std::unique_ptr<const CommitteeRule>()>& make) {
  const auto committee = make_target(Setting::read(keys, 1, StudentForm::Kind::committee));
  const RateSchedule schedule = RateSchedule::read(keys);
  return std::make_unique<RuleProcess>(
      committee, std::make_unique<OwnCommitteeRule>(committee, schedule, make()));
}

}  // namespace learnsweep
