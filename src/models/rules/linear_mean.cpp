// The exact mean of the delta rule, at any N. With D = w − B and h = batch/N, a batch's sum
// G = Σ F x/N has the mean −hλD in a shell of n components with the variance λ, and
//
//     E[G·G] = (h² + h/N) λ² D·D + (h/N) λ² n (2 eg + noise²)
//
// where products are under Σ and within the shell. The update is linear, so their means close.
// The vectors are D, the optimiser's memories, the average less B, and last B itself. The
// coordinates are the lower triangle of their products but for B·B, each for all shells in turn.
// Without shells, each component is one.
// Up to 300 shells, or 120 with one memory or an average, the solver can glide over any number of
// steps. Beyond that, its work grows with them.
#include "models/rules/linear_mean.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "models/core/schedule.hpp"
#include "models/inputs/component_groups.hpp"
#include "models/inputs/shells.hpp"
#include "models/rules/field_learner.hpp"

namespace learnsweep {
namespace {

/// Without shells, the mean costs about as much as a few runs. Its start takes a second at this N.
constexpr std::uint64_t kMostSeparateComponents = 100'000;

class LinearMean final : public Flow {
 public:
  LinearMean(const RuleProcess& process, double noise)
      : process_(process),
        noise_(noise),
        size_(static_cast<double>(process.size())),
        update_(process.linear_update()),
        teacher_(update_.sets()),
        shown_(update_.averages() ? teacher_ - 1 : 0),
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
      for (const std::size_t i : {std::size_t{0}, shown_}) {
        at[first(i, 0) + s] = at[first(i, i) + s] =
            miss * miss * known.teacher[s] + known.student[s];
        at[first(teacher_, i) + s] = miss * known.teacher[s];
      }
    }
    return at;
  }

  void drift(double alpha, std::span<const double> at, std::span<double> rate) const override {
    const Parts& known = parts();
    const Step& step = step_at(alpha);
    const double kick = (sum(at, 0, 0) + noise_ * noise_) / size_;
    const double* variance = known.variance.data();
    for_each_pair(teacher_ + 1, [&](auto i, auto j) {
      if (j == teacher_) return;
      const double noise = step.intake[i] * step.intake[j] * kick;
      double* into = &rate[first(i, j)];
      for (std::size_t s = 0; s < count_; ++s) into[s] = noise * known.noise[s];
    });
    for (const Term& term : step.terms) {
      const auto [constant, linear, square] = term.factors;
      const double* from = term.from < at.size() ? &at[term.from] : known.teacher.data();
      double* into = &rate[term.into];
      for (std::size_t s = 0; s < count_; ++s)
        into[s] += (constant + variance[s] * (linear + variance[s] * square)) * from[s];
    }
  }

  void report(double /*alpha*/, std::span<const double> at,
              const Recorder& recorder) const override {
    const double miss = sum(at, teacher_, shown_);
    RuleState state{Overlaps::zero(1, 1)};
    state.overlaps.along(0, 0) = 1 + miss;
    state.overlaps.across(0, 0) = std::sqrt(std::max(sum(at, shown_, shown_) - miss * miss, 0.0));
    process_.report(state, recorder);
  }

  /// Only what is linear in q and r has its mean at theirs.
  [[nodiscard]] std::vector<std::vector<double>> scatter(
      std::span<const double> at) const override {
    const Parts& known = parts();
    const double error = sum(at, shown_, shown_);
    double of_teacher = 0;
    double of_error = 0;
    for (std::size_t s = 0; s < count_ && error > 0; ++s) {
      const auto components = static_cast<double>(known.shells[s].size);
      of_teacher += known.teacher[s] * known.teacher[s] / components;
      of_error += std::pow(at[first(shown_, shown_) + s] / error, 2) / components;
    }
    const double concentration = std::max(of_teacher, of_error);
    if (!has_few_carriers(concentration, size_)) return {};
    const double miss = sum(at, teacher_, shown_);
    const double across = std::max(error - miss * miss, 0.0);
    const double spread = std::min(std::sqrt(2 * concentration), 0.8);
    const double shift = spread * std::sqrt(across) / 2;
    std::vector<std::vector<double>> runs;
    for (const double along : {miss - shift, miss + shift}) {
      for (const double factor : {1 - spread, 1 + spread}) {
        std::vector<double>& run = runs.emplace_back(at.size());
        run[first(shown_, shown_)] = factor * (across - shift * shift) + along * along;
        run[first(teacher_, shown_)] = along;
      }
    }
    return runs;
  }

  [[nodiscard]] std::vector<double> jumps(double horizon) const override {
    Timetable timetable;
    if (const Schedule* schedule = process_.schedule())
      timetable.add(schedule->expression(), 0, horizon);
    update_.add_jumps(timetable, horizon);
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
    const double own = std::sqrt(std::abs(sum(at, 0, 0)));
    const double shown = std::sqrt(std::abs(sum(at, shown_, shown_)));
    const auto length = [&](std::size_t i) {
      return i == teacher_ ? 1 : i == shown_ ? shown : own;
    };
    for_each_pair(teacher_ + 1, [&](auto i, auto j) {
      if (j < teacher_)
        std::ranges::fill(scales.subspan(first(i, j), count_), length(i) * length(j));
    });
  }

 private:
  struct Parts {
    std::vector<Shell> shells;
    std::vector<double> variance;  ///< λ
    std::vector<double> noise;     ///< λ² n
    std::vector<double> teacher;   ///< B·B
    std::vector<double> student;   ///< the square of its start across the teacher
  };

  /// One product adds to the rate of another, with a polynomial in λ as factor.
  struct Term {
    std::size_t into;
    std::size_t from;
    std::array<double, 3> factors;
  };

  struct Step {
    double factor =
        std::numeric_limits<double>::quiet_NaN();  ///< the schedule and the rate's decay
    std::vector<double> intake;                    ///< of G/h, for each vector
    std::vector<Term> terms;
  };

  /// The rate of each vector in terms of all of them, and then of G/h.
  [[nodiscard]] Matrix vector_rates(double alpha, double factor) const {
    const RateSchedule& given = process_.stepping().rate;
    const Matrix own = update_.rates(alpha, given.eta, factor);
    Matrix rates(teacher_ + 1, teacher_ + 2);
    for (std::size_t i = 0; i < teacher_; ++i) {
      for (std::size_t j = 0; j < teacher_; ++j) rates(i, j) = own(i, j);
      if (i == 0) rates(0, 0) -= factor * given.eta * given.weight_decay;
      rates(i, teacher_) = rates(i, 0);
      rates(i, teacher_ + 1) = given.eta * own(i, teacher_);
    }
    if (update_.averages()) {
      const double speed = update_.averaging_rate(alpha);
      for (std::size_t j = 0; j < rates.columns(); ++j)
        rates(shown_, j) = stride() * speed * rates(0, j);
      rates(shown_, 0) += speed;
      rates(shown_, shown_) -= speed;
    }
    return rates;
  }

  [[nodiscard]] const Step& step_at(double alpha) const {
    const double factor = factor_at(alpha);
    if (factor == step_.factor && update_.is_steady() && !update_.averages()) return step_;
    const Matrix rates = vector_rates(alpha, factor);
    step_.factor = factor;
    const std::span<const double> intake = rates.column(teacher_ + 1);
    step_.intake.assign(intake.begin(), intake.end());
    step_.terms.clear();
    const double h = stride();
    // The factors of the product of p and q in the rate of that of i and j.
    const auto add = [&](std::size_t i, std::size_t j, std::size_t p, std::size_t q,
                         std::array<double, 3>& factors) {
      const double left = p == 0 ? -intake[i] : 0;
      const double right = q == 0 ? -intake[j] : 0;
      factors[0] +=
          (q == j ? rates(i, p) : 0) + (p == i ? rates(j, q) : 0) + h * rates(i, p) * rates(j, q);
      factors[1] += (q == j ? left : 0) + (p == i ? right : 0) +
                    h * (left * rates(j, q) + rates(i, p) * right);
      factors[2] += (h + 1 / size_) * left * right;
    };
    for_each_pair(teacher_ + 1, [&](auto i, auto j) {
      if (j == teacher_) return;
      for_each_pair(teacher_ + 1, [&](auto p, auto q) {
        Term term{first(i, j), first(p, q), {}};
        add(i, j, p, q, term.factors);
        if (p != q) add(i, j, q, p, term.factors);
        if (term.factors != std::array<double, 3>{}) step_.terms.push_back(term);
      });
    });
    return step_;
  }

  /// Many flows are built only to be asked their cost.
  [[nodiscard]] const Parts& parts() const {
    if (parts_) return *parts_;
    Parts known{shells_or_components(process_.inputs(), process_.size())};
    for (const Shell& shell : known.shells) {
      known.variance.push_back(shell.variance);
      known.noise.push_back(shell.variance * shell.variance * static_cast<double>(shell.size));
    }
    known.teacher = mean_shares(known.shells, true);
    const Start start = process_.target().start();
    const double square = start.limit.across.gram(0, 0);
    known.student = square == 0    ? std::vector(count_, 0.0)
                    : start.random ? mean_shares(known.shells, false)
                                   : mean_shares_across_teacher(known.shells);
    for (double& part : known.student) part *= square;
    return parts_.emplace(std::move(known));
  }

  /// The first shell's coordinate for the product of two vectors, with j ≤ i.
  [[nodiscard]] std::size_t first(std::size_t i, std::size_t j) const {
    return count_ * (i * (i + 1) / 2 + j);
  }
  [[nodiscard]] std::size_t coordinates() const { return first(teacher_, teacher_); }

  [[nodiscard]] double sum(std::span<const double> at, std::size_t i, std::size_t j) const {
    double total = 0;
    for (const double part : at.subspan(first(i, j), count_)) total += part;
    return total;
  }

  [[nodiscard]] double factor_at(double alpha) const {
    if (alpha > last_time_) return std::numeric_limits<double>::quiet_NaN();
    const Schedule* schedule = process_.schedule();
    const RateSchedule& given = process_.stepping().rate;
    return RateSchedule{1, given.decay, given.time}.rate(alpha) *
           (schedule != nullptr ? schedule->at(alpha) : 1);
  }

  const RuleProcess& process_;
  double noise_;
  double size_;
  const LinearUpdate& update_;
  std::size_t teacher_;  ///< the number of B among the vectors
  std::size_t shown_;    ///< that of the one which the observables describe
  std::size_t count_;
  mutable std::optional<Parts> parts_;
  mutable Step step_;
  mutable double last_time_ = std::numeric_limits<double>::infinity();
};

class LinearDescent final : public RuleProcess {
 public:
  LinearDescent(const std::shared_ptr<const Network>& target,
                std::unique_ptr<const FieldLearner> learner)
      : RuleProcess(target, std::make_unique<FieldRule>(target, std::move(learner))),
        noise_(target->noise()) {}

  [[nodiscard]] std::unique_ptr<Flow> flow() const override {
    if (!has_exact_mean() || !why_unknown_update().empty()) return RuleProcess::flow();
    return std::make_unique<LinearMean>(*this, noise_);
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
