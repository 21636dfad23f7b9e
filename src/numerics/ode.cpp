#include "learnsweep/numerics/ode.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include <boost/numeric/odeint/stepper/controlled_runge_kutta.hpp>
#include <boost/numeric/odeint/stepper/runge_kutta_dopri5.hpp>

#include "numerics/stiff_step.hpp"

namespace learnsweep {
namespace {

namespace odeint = boost::numeric::odeint;
using Dopri5 = odeint::runge_kutta_dopri5<OdeState>;

constexpr double kBlowUp = 1e100;
constexpr double kHuge = 1e300;
constexpr double kNoTime = std::numeric_limits<double>::infinity();
/// Work is counted in explicit attempts, and an implicit one as this many.
constexpr int kMostWork = 100'000;
constexpr int kImplicitWork = 10;
/// A larger system's eigenvalues take many seconds, and cannot be interrupted.
constexpr std::size_t kLargestImplicitSystem = 600;

/// The largest of `errors`, in units of what the problem allows for a `step` from `state`.
double relative_error(const OdeProblem& problem, const OdeState& state, const OdeState& rate,
                      double step, const OdeState& errors) {
  OdeState scales(state.size());
  if (problem.scales) problem.scales(state, scales);
  double worst = 0;
  for (std::size_t i = 0; i < state.size(); ++i) {
    const double size = std::abs(state[i]) + step * std::abs(rate[i]) + scales[i];
    worst = std::max(worst, std::abs(errors[i]) /
                                (problem.absolute_tolerance + problem.relative_tolerance * size));
  }
  return worst;
}

struct ErrorChecker {
  template <class Algebra>
  double error(Algebra& /*algebra*/, const OdeState& state, const OdeState& rate,
               const OdeState& errors, double step) const {
    return relative_error(*problem, state, rate, step, errors);
  }

  const OdeProblem* problem;
};

bool is_below(const OdeState& state, double limit) {
  return std::ranges::all_of(state, [limit](double value) { return std::abs(value) < limit; });
}

/// Chooses the method by results. After a spell of explicit attempts the implicit method gets a
/// trial, and it stays for as long as it covers more time for its cost.
class MethodChoice {
 public:
  explicit MethodChoice(std::size_t size)
      : explicit_spell_(size > kLargestImplicitSystem ? kMostWork
                                                      : 400 + 4 * static_cast<int>(size)),
        implicit_cost_(3 + static_cast<double>(size) / 6) {}

  [[nodiscard]] bool implicit() const { return implicit_; }

  /// Counts an attempt that starts at `time`.
  void count(double time) {
    constexpr int kImplicitSpell = 24;
    if (++attempts_ < (implicit_ ? kImplicitSpell : explicit_spell_)) return;
    const double pace = (time - spell_start_) / attempts_;
    if (!implicit_) {
      explicit_pace_ = pace;
      implicit_ = true;
      on_trial_ = true;
    } else if (pace < implicit_cost_ * explicit_pace_) {
      implicit_ = false;
      if (on_trial_) explicit_spell_ += explicit_spell_ / 2;
    } else {
      on_trial_ = false;
    }
    attempts_ = 0;
    spell_start_ = time;
  }

  /// Ends a spell of implicit steps that have collapsed, as they do where the rate is not smooth.
  /// Returns the step to try.
  double rescue(double time, double step) {
    if (!implicit_ || step > 1e-4 * explicit_pace_) return step;
    implicit_ = false;
    explicit_spell_ += explicit_spell_ / 2;
    attempts_ = 0;
    spell_start_ = time;
    return explicit_pace_;
  }

 private:
  int explicit_spell_;
  double implicit_cost_;
  bool implicit_ = false;
  bool on_trial_ = false;
  int attempts_ = 0;
  double spell_start_ = 0;
  double explicit_pace_ = 0;
};

}  // namespace

class OdeSolver::Steps {
 public:
  explicit Steps(OdeProblem problem)
      : problem_(std::move(problem)),
        stepper_(ErrorChecker{&problem_}),
        method_(problem_.start.size()),
        now_{0, problem_.start, problem_.start} {
    begin_stretch();
  }

  [[nodiscard]] double time() const { return now_.time; }
  [[nodiscard]] OdeEnd end() const { return end_; }

  bool advance() {
    if (end_ != OdeEnd::none) return false;
    if (now_.time == stretch_end_) begin_stretch();
    if (problem_.jitter > 0) shake();
    OdePoint next = now_;
    Outcome outcome = Outcome::inaccurate;
    while (outcome != Outcome::accepted) {
      step_ = method_.rescue(now_.time, step_);
      end_ = reason_to_end();
      if (end_ != OdeEnd::none) return false;
      method_.count(now_.time);
      work_ += method_.implicit() ? kImplicitWork : 1;
      const double wanted = std::min(step_, std::max(1.0, now_.time / 8));
      const bool meets_jump = now_.time + wanted >= stretch_end_;
      next.time = meets_jump ? stretch_end_ : now_.time + wanted;
      step_ = next.time - now_.time;
      outcome = method_.implicit() ? try_implicit(next) : try_explicit(next);
      if (outcome == Outcome::undefined) {
        step_ = (next.time - now_.time) / 4;
        undefined_at_ = next.time;
      }
      if (outcome == Outcome::accepted && meets_jump) step_ = std::max(step_, wanted);
    }
    before_ = std::exchange(now_, std::move(next));
    return true;
  }

  [[nodiscard]] OdeState at(double time) const {
    if (time >= now_.time || now_.time == 0) return now_.state;
    if (slopes_before_) return slopes_before_->step(system_, before_, time - before_.time).state;
    OdeState between(now_.state.size());
    stepper_.stepper().calc_state(time, between, before_.state, before_.rate, before_.time,
                                  now_.state, now_.rate, now_.time);
    return between;
  }

 private:
  enum class Outcome : std::uint8_t { accepted, inaccurate, undefined };

  /// Up to the next jump, the rate is that of the times strictly between the two.
  void begin_stretch() {
    const auto jump = std::ranges::upper_bound(problem_.jumps, now_.time);
    stretch_end_ = kNoTime;
    if (jump != problem_.jumps.end()) stretch_end_ = *jump;
    // A jump's time may have been computed, and be off in its last digits.
    const double first = now_.time * (1 + 1e-14);
    const double last = stretch_end_ * (1 - 1e-14);
    system_ = [this, first, last](const OdeState& state, OdeState& rate, double time) {
      problem_.rate(std::min(std::max(time, first), last), state, rate);
    };
    system_(now_.state, now_.rate, now_.time);
    slopes_now_.reset();
  }

  [[nodiscard]] OdeEnd reason_to_end() const {
    if (!is_below(now_.state, kBlowUp)) return OdeEnd::blown_up;
    if (work_ >= kMostWork) return OdeEnd::exhausted;
    if (step_ > 1e-14 * now_.time && step_ >= 1e-100) return OdeEnd::none;
    double start_size = 1;
    for (const double value : problem_.start) start_size += std::abs(value);
    if (!is_below(now_.state, 1e6 * start_size) &&
        !is_below(now_.rate, 1e12 * start_size / now_.time))
      return OdeEnd::blown_up;
    return undefined_at_ > now_.time ? OdeEnd::undefined : OdeEnd::stalled;
  }

  /// Each component's size plus its reach.
  [[nodiscard]] OdeState extents(const OdeState& state) const {
    OdeState sizes(state.size(), problem_.absolute_tolerance / problem_.relative_tolerance);
    if (problem_.reaches) problem_.reaches(state, sizes);
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] += std::abs(state[i]);
    return sizes;
  }

  void shake() {
    const OdeState sizes = extents(now_.state);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      now_.state[i] += (signs_() % 2 == 0 ? 1 : -1) * problem_.jitter * sizes[i];
    }
    // A long step would take the stale rate for a jump.
    if (method_.implicit()) system_(now_.state, now_.rate, now_.time);
  }

  [[nodiscard]] std::shared_ptr<const Linearisation> linearise(const OdePoint& point) const {
    OdeState units = extents(point.state);
    // A component with no extent lies on a singular boundary, and must be moved very little.
    for (double& unit : units) unit = unit > 0 ? unit : 1e-30;
    return std::make_shared<Linearisation>(system_, point, std::move(units));
  }

  Outcome try_explicit(OdePoint& next) {
    double time = now_.time;
    if (stepper_.try_step(std::cref(system_), now_.state, now_.rate, time, next.state, next.rate,
                          step_) == odeint::fail) {
      return Outcome::inaccurate;
    }
    // An error of NaN passes for a success.
    if (!is_below(next.state, kHuge) || !is_below(next.rate, kHuge)) return Outcome::undefined;
    slopes_before_ = slopes_now_ = nullptr;
    return Outcome::accepted;
  }

  Outcome try_implicit(OdePoint& next) {
    if (!slopes_now_) slopes_now_ = linearise(now_);
    const double length = step_;
    auto [state, errors, blur] = slopes_now_->step(system_, now_, length);
    next.state = std::move(state);
    if (!is_below(next.state, kHuge) || !is_below(errors, kHuge)) return Outcome::undefined;
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = std::max(errors[i] - blur[i], 0.0);
    const double error = relative_error(problem_, now_.state, now_.rate, 0, errors);
    step_ *= std::clamp(0.85 / std::pow(error + 1e-9, 0.25), 0.2, 4.0);
    if (error > 1) return Outcome::inaccurate;
    system_(next.state, next.rate, next.time);
    if (!is_below(next.rate, kHuge)) return Outcome::undefined;

    // A mode that is too small for the error to show must still grow at its true rate.
    auto slopes = slopes_now_->holds_at(system_, next) ? slopes_now_ : linearise(next);
    const double growth = std::max(slopes_now_->growth_rate(), slopes->growth_rate());
    const double longest = 10 * std::pow(problem_.relative_tolerance, 0.25) / growth;
    step_ = std::min(step_, std::max(0.8 * longest, length / 4));
    if (length > longest) return Outcome::inaccurate;
    slopes_before_ = std::exchange(slopes_now_, std::move(slopes));
    return Outcome::accepted;
  }

  OdeProblem problem_;
  OdeSystem system_;
  odeint::controlled_runge_kutta<Dopri5, ErrorChecker> stepper_;
  MethodChoice method_;
  std::minstd_rand signs_;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  OdePoint before_;
  OdePoint now_;
  /// Null unless the last step was implicit.
  std::shared_ptr<const Linearisation> slopes_before_;
  std::shared_ptr<const Linearisation> slopes_now_;
  double step_ = 1e-3;
  double stretch_end_ = kNoTime;
  double undefined_at_ = 0;
  int work_ = 0;
  OdeEnd end_ = OdeEnd::none;
};

OdeSolver::OdeSolver(OdeProblem problem) : steps_(std::make_unique<Steps>(std::move(problem))) {}

OdeSolver::~OdeSolver() = default;

bool OdeSolver::advance() {
  return steps_->advance();
}

bool OdeSolver::reach(double time) {
  while (steps_->time() < time) {
    if (!advance()) return false;
  }
  return true;
}

double OdeSolver::time() const {
  return steps_->time();
}

OdeEnd OdeSolver::end() const {
  return steps_->end();
}

std::vector<double> OdeSolver::at(double time) const {
  return steps_->at(time);
}

std::vector<std::vector<double>> solve_ode(const OdeProblem& problem,
                                           std::span<const double> times) {
  OdeSolver solver(problem);
  std::vector<OdeState> solution;
  for (const double time : times) {
    if (!solver.reach(time)) break;
    solution.push_back(solver.at(time));
  }
  return solution;
}

}  // namespace learnsweep
