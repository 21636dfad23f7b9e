// The exact mean of the delta rule, at any N. With D = w − B and h = batch/N, a batch's sum
// G = Σ F x/N has the mean −hλD in a shell of n components with the variance λ, and
//
//     E[G·G] = (h² + h/N) λ² D·D + (h/N) λ² n (2 eg + noise²)
//
// where products are under Σ and within the shell. The update is linear, so their means close.
// The coordinates are D·D and B·D for each shell, and with a momentum also M·M, B·M and D·M, where
// M is the momentum over 1 − momentum. Without shells, each component is one.
#include "models/rules/linear_mean.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/core/schedule.hpp"
#include "models/core/update_map.hpp"
#include "models/inputs/shells.hpp"
#include "models/rules/field_learner.hpp"

namespace learnsweep {
namespace {

/// Without shells, the mean costs about as much as a few runs. Its start takes a second at this N.
constexpr std::uint64_t kMostSeparateComponents = 100'000;

std::vector<Shell> shells_or_components(const Process& process) {
  const InputLaw& inputs = process.inputs();
  std::vector<Shell> shells(inputs.shells().begin(), inputs.shells().end());
  if (!shells.empty()) return shells;
  const Vector variances = inputs.variances(process.size());
  const Vector teacher = inputs.teacher_variances(process.size());
  for (std::size_t j = 0; j < process.size(); ++j)
    shells.push_back({1, variances[j], teacher.empty() ? 1 : teacher[j]});
  return shells;
}

class LinearMean final : public Flow {
 public:
  LinearMean(const RuleProcess& process, double noise)
      : process_(process),
        noise_(noise),
        size_(static_cast<double>(process.size())),
        momentum_(process.stepping().momentum),
        count_(process.inputs().shells().empty() ? process.size()
                                                 : process.inputs().shells().size()) {}

  [[nodiscard]] double stride() const override {
    return static_cast<double>(process_.stepping().batch) / size_;
  }

  [[nodiscard]] std::vector<double> start() const override {
    const Parts& known = parts();
    const double miss = process_.target().start().limit.along(0, 0) - 1;
    std::vector<double> at(coordinates());
    for (std::size_t s = 0; s < count_; ++s) {
      at[s] = miss * miss * known.teacher[s] + known.student[s];
      at[count_ + s] = miss * known.teacher[s];
    }
    return at;
  }

  void drift(double alpha, std::span<const double> at, std::span<double> rate) const override {
    const Parts& known = parts();
    const double h = stride();
    const double eta = rate_at(alpha);
    const double decay = eta * process_.stepping().rate.weight_decay;
    const double kick = (sum(at, 0) + noise_ * noise_) / size_;
    const double release = (1 - momentum_) / h;
    const bool remembers = momentum_ > 0;
    for (std::size_t s = 0; s < count_; ++s) {
      const double variance = known.shells[s].variance;
      const double dd = at[s];
      const double bd = at[count_ + s];
      const double mm = remembers ? at[2 * count_ + s] : 0;
      const double bm = remembers ? at[3 * count_ + s] : 0;
      const double dm = remembers ? at[4 * count_ + s] : 0;
      // The sum V = G/h + momentum·release·M moves the student by η h V.
      const double held = momentum_ * release;
      const double gg = variance * variance *
                        ((h + 1 / size_) * dd + static_cast<double>(known.shells[s].size) * kick);
      const double vv = gg + h * held * (held * mm - 2 * variance * dm);
      const double dv = held * dm - variance * dd;
      const double bv = held * bm - variance * bd;
      rate[s] = 2 * (eta * dv - decay * (dd + bd)) + eta * eta * vv +
                h * decay * (decay * (dd + 2 * bd + known.teacher[s]) - 2 * eta * (dv + bv));
      rate[count_ + s] = eta * bv - decay * (bd + known.teacher[s]);
      if (!remembers) continue;
      // The next M is h V/(1 − momentum).
      rate[2 * count_ + s] = gg / ((1 - momentum_) * (1 - momentum_)) -
                             2 * momentum_ * variance * dm / (1 - momentum_) -
                             (1 + momentum_) * release * mm;
      rate[3 * count_ + s] = -variance * bd / (1 - momentum_) - release * bm;
      rate[4 * count_ + s] =
          (eta * vv - variance * dd - h * decay * (dv + bv)) / (1 - momentum_) - release * dm;
    }
  }

  void report(double /*alpha*/, std::span<const double> at,
              const Recorder& recorder) const override {
    const double miss = sum(at, 1);
    RuleState state{Overlaps::zero(1, 1)};
    state.overlaps.along(0, 0) = 1 + miss;
    state.overlaps.across(0, 0) = std::sqrt(std::max(sum(at, 0) - miss * miss, 0.0));
    process_.report(state, recorder);
  }

  /// Only what is linear in q and r has its mean at theirs.
  [[nodiscard]] std::vector<std::vector<double>> scatter(
      std::span<const double> at) const override {
    const Parts& known = parts();
    const double error = sum(at, 0);
    double of_teacher = 0;
    double of_error = 0;
    for (std::size_t s = 0; s < count_ && error > 0; ++s) {
      const auto components = static_cast<double>(known.shells[s].size);
      of_teacher += known.teacher[s] * known.teacher[s] / components;
      of_error += (at[s] / error) * (at[s] / error) / components;
    }
    const double concentration = std::max(of_teacher, of_error);
    if (!has_few_carriers(concentration, size_)) return {};
    const double miss = sum(at, 1);
    const double across = std::max(error - miss * miss, 0.0);
    const double spread = std::min(std::sqrt(2 * concentration), 0.8);
    const double shift = spread * std::sqrt(across) / 2;
    std::vector<std::vector<double>> runs;
    for (const double along : {miss - shift, miss + shift}) {
      for (const double factor : {1 - spread, 1 + spread}) {
        std::vector<double>& run = runs.emplace_back(at.size());
        run[0] = factor * (across - shift * shift) + along * along;
        run[count_] = along;
      }
    }
    return runs;
  }

  [[nodiscard]] std::vector<double> jumps(double horizon) const override {
    Timetable timetable;
    if (const Schedule* schedule = process_.schedule())
      timetable.add(schedule->expression(), 0, horizon);
    last_time_ = timetable.end;
    return timetable.jumps;
  }
  [[nodiscard]] std::string why_undefined() const override {
    return std::isinf(last_time_) ? "" : "a formula changes too often in time";
  }
  [[nodiscard]] double drift_seconds() const override {
    return 1e-7 + 3e-9 * static_cast<double>(coordinates());
  }

  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    const double error = std::abs(sum(at, 0));
    std::ranges::fill(scales, error);
    std::ranges::fill(scales.subspan(count_, count_), std::sqrt(error));
    if (momentum_ > 0) std::ranges::fill(scales.subspan(3 * count_, count_), std::sqrt(error));
  }

 private:
  struct Parts {
    std::vector<Shell> shells;
    std::vector<double> teacher;  ///< B·B
    std::vector<double> student;  ///< the square of its start across the teacher
  };

  /// Many flows are built only to be asked their cost.
  [[nodiscard]] const Parts& parts() const {
    if (parts_) return *parts_;
    Parts known{shells_or_components(process_)};
    known.teacher = mean_shares(known.shells, true);
    const Start start = process_.target().start();
    const double square = start.limit.across.gram(0, 0);
    known.student = square == 0    ? std::vector(count_, 0.0)
                    : start.random ? mean_shares(known.shells, false)
                                   : mean_shares_across_teacher(known.shells);
    for (double& part : known.student) part *= square;
    return parts_.emplace(std::move(known));
  }

  [[nodiscard]] std::size_t coordinates() const { return count_ * (momentum_ > 0 ? 5 : 2); }

  [[nodiscard]] double sum(std::span<const double> at, std::size_t product) const {
    double total = 0;
    for (const double part : at.subspan(product * count_, count_)) total += part;
    return total;
  }

  [[nodiscard]] double rate_at(double alpha) const {
    if (alpha > last_time_) return std::numeric_limits<double>::quiet_NaN();
    const Schedule* schedule = process_.schedule();
    return process_.stepping().rate.rate(alpha) * (schedule != nullptr ? schedule->at(alpha) : 1);
  }

  const RuleProcess& process_;
  double noise_;
  double size_;
  double momentum_;
  std::size_t count_;
  mutable std::optional<Parts> parts_;
  mutable double last_time_ = std::numeric_limits<double>::infinity();
};

class LinearDescent final : public RuleProcess {
 public:
  LinearDescent(const std::shared_ptr<const Network>& target,
                std::unique_ptr<const FieldLearner> learner)
      : RuleProcess(target, std::make_unique<FieldRule>(target, std::move(learner))),
        noise_(target->noise()) {}

  [[nodiscard]] std::unique_ptr<Flow> flow() const override {
    return has_exact_mean() ? std::make_unique<LinearMean>(*this, noise_) : RuleProcess::flow();
  }

  /// With a spectrum, q and r alone do not describe the state.
  [[nodiscard]] std::vector<std::string> order_names() const override {
    return has_exact_mean() ? std::vector<std::string>() : RuleProcess::order_names();
  }

 protected:
  [[nodiscard]] bool closes_flow() const override {
    return has_exact_mean() || RuleProcess::closes_flow();
  }

 private:
  [[nodiscard]] bool has_exact_mean() const {
    return inputs().has_variances() && inputs().family() == InputLaw::Family::normal &&
           inputs().reuse() == nullptr && stepping().constraint == Constraint::none &&
           (!inputs().shells().empty() || size() <= kMostSeparateComponents);
  }

  double noise_;
};

}  // namespace

std::unique_ptr<Process> make_linear_descent(const Setting& setting,
                                             std::unique_ptr<const FieldLearner> learner) {
  return std::make_unique<LinearDescent>(make_target(setting), std::move(learner));
}

}  // namespace learnsweep
