// Shell s has the variance λ, n components, and a share τ of each teacher. Isotropic inputs are one
// shell, and any other spectrum is grouped into some. There the students are ρ times the teachers'
// parts, plus vectors u with the overlaps S_s under Σ. The fields see only
//
//     R = Σ τ ρ        S = Σ S_s + Σ τ (ρ − R)(ρ − R)ᵀ
//
// With W = E[F bᵀ], A = E[F uᵀ] S⁻¹ and h = batch/N, a batch's sum of F x/N has the mean
//
//     h λ (W + A (ρ − R)) along the teachers        h λ A u across them
//
// and a noise whose overlaps are h λ² (n/N) E[F Fᵀ]. An update is linear in that sum, the students,
// their memories and their averages, so the overlaps of all these rows follow a closed map. As h
// shrinks it becomes a flow of the rows that last, which has variances too.
#include "models/core/update_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/flow.hpp"
#include "models/core/row_noise.hpp"
#include "models/core/row_steps.hpp"
#include "models/core/update_facts.hpp"
#include "models/inputs/component_groups.hpp"

namespace learnsweep {
namespace {

/// Stands for a standard normal matrix, and has a part along each way to break a symmetry.
double typical_fluctuation(std::size_t k, std::size_t m) {
  return k == m ? 1 : -0.45 + 0.4 * std::sin(static_cast<double>(3 * k + 7 * m * m + k * m) * 2.2);
}

enum class Steps : std::uint8_t { whole, small };

std::unique_ptr<Flow> flow_in(Steps steps, const RuleProcess& process, std::unique_ptr<Flow> plain,
                              std::optional<FiniteSize> finite = {}, GroupFineness fineness = {});

class UpdateMap final : public Flow {
 public:
  /// `whole` is the rule's plain flow, which gives the averages over an example.
  UpdateMap(Steps steps, const RuleProcess& process, std::unique_ptr<RuleFlow> whole,
            std::optional<FiniteSize> finite, Grouping grouping)
      : process_(process),
        whole_(std::move(whole)),
        finite_(finite),
        size_(static_cast<double>(process.size())),
        shells_(std::move(grouping.groups)),
        has_exact_shells_(grouping.is_exact),
        steps_(steps),
        update_(steps == Steps::whole ? process.linear_update()
                                      : process.linear_update().slow_part()),
        stride_(steps == Steps::whole ? static_cast<double>(process.stepping().batch) / size_ : 0),
        step_(stride_),
        students_(process.students()),
        teachers_(process.teachers()),
        layout_(students_, teachers_, update_.sets(), shells_.size(), process.trained_scalars()),
        whole_layout_(students_, teachers_, 1, 1, process.trained_scalars()),
        shown_(update_.averages() ? layout_.rows - students_ : 0) {
    whole_->leave_forces_bare();
    for (const ComponentGroup& shell : shells_) shares_.push_back(shell.teacher_share);
    for (std::size_t i = 0; i < layout_.rows; ++i)
      places_.push_back({i / students_, i % students_});
    if (finite) {
      neglected_ = (2 / process.inputs().activity() - 1) / finite->size +
                   process.inputs().tail_share(finite->size);
      kick_ = finite->side / std::sqrt(finite->size);
    }
    if (finite && steps == Steps::small) {
      // A short memory delays the mean as a batch of this length does, and adds less noise.
      step_ = update_.has_short_memory()
                  ? 2 * update_.lag() - static_cast<double>(process.stepping().batch) / size_
                  : 1 / finite->size;
    }
  }

  [[nodiscard]] double stride() const override { return stride_; }

  [[nodiscard]] std::vector<double> start() const override {
    const std::vector<double> whole = whole_->start();
    std::vector<double> at(layout_.size);
    std::vector<double> shares(shells_.size());
    std::ranges::transform(shells_, shares.begin(), &ComponentGroup::start_share);
    const double kick = process_.target().start().random ? kick_ : 0;
    const double stretch = 1 + kick_ * spread_of_held_length(shares);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_copy(s, [&](std::size_t own, std::size_t of_whole) {
        at[own] = (of_whole < whole_layout_.triangle ? stretch * shares[s] : 1) * whole[of_whole];
      });
      layout_.for_each_overlap(layout_.rows, [&](auto i, auto m) {
        if (is_memory(i)) return;
        const std::size_t k = student(i);
        at[along(s, i, m)] += kick * std::sqrt(whole[across(0, k, k)]) * typical_fluctuation(k, m);
      });
    }
    return at;
  }

  void drift(double alpha, std::span<const double> at, std::span<double> rate) const override {
    const Batch batch = batch_at(alpha, at);
    std::vector<double> decays(students_, batch.decay);
    if (process_.stepping().constraint == Constraint::spherical) {
      std::ranges::fill(decays, 0.0);
      move(batch, decays, false, at, rate);
      decays = growth_rates(at, rate);
    }
    move(batch, decays, true, at, rate);
    if (!process_.held_lengths().empty()) restore_lengths(at, rate);
    move_scalars(alpha, batch, at, rate);
    if (update_.averages()) average_rows(layout_, update_.averaging_rate(alpha), stride_, at, rate);
    turn_teachers(layout_, process_.teacher_drift().rate, stride_, at, rate);
  }

  [[nodiscard]] bool has_fluctuations() const override {
    return steps_ == Steps::small && !finite_ && process_.predicts_variances();
  }
  [[nodiscard]] std::vector<double> start_covariance() const override {
    const std::vector<double> whole = whole_->start_covariance();
    if (whole.empty()) return {};
    std::vector<double> covariance(layout_.size * layout_.size);
    for_each_copy(0, [&](std::size_t i, std::size_t k) {
      for_each_copy(0, [&](std::size_t j, std::size_t l) {
        covariance[i * layout_.size + j] = whole[k * whole_layout_.size + l];
      });
    });
    return covariance;
  }
  void diffusion(double alpha, std::span<const double> at,
                 std::span<double> covariance) const override {
    Batch batch = batch_at(alpha, at);
    const double activity = process_.inputs().activity();
    std::vector<double> intakes;
    for (std::size_t i = 0; i < layout_.rows; ++i)
      intakes.push_back(intake(batch.rates, i) * batch.gain / activity);
    for (std::size_t k = 0; k < students_; ++k) scale(batch.forces.with_force.column(k), activity);
    spread_over_rows(
        layout_, at, intakes,
        {whole_->product_covariance(alpha, summed(at)), std::move(batch.forces.with_force)},
        covariance);
    if (!process_.held_lengths().empty())
      transform_covariance(covariance, at.size(), [&](auto rate) { restore_lengths(at, rate); });
    add_turning_noise(layout_, at, process_.teacher_drift().rate, covariance);
  }
  [[nodiscard]] bool has_costly_diffusion() const override {
    return whole_->has_costly_diffusion();
  }

  void report(double alpha, std::span<const double> at, const Recorder& recorder) const override {
    whole_->report(alpha, summed(at, shown_), recorder);
  }
  [[nodiscard]] std::vector<double> jumps(double horizon) const override {
    return whole_->jumps(horizon);
  }
  [[nodiscard]] std::string why_undefined() const override { return whole_->why_undefined(); }

  [[nodiscard]] std::string doubt(double alpha, std::span<const double> at) const override {
    if (finite_)
      return has_noisy_scalars(alpha, at)
                 ? fmt::format("the {}' own noise changes eg by over 1%",
                               process_.trained_outputs() > 0 ? "output weights" : "biases")
                 : "";
    const double concentration = concentration_at(at);
    if (!has_few_carriers(concentration, size_)) return whole_->doubt(alpha, summed(at));
    return fmt::format(
        "The theory is withheld where few components carry the fields, here about {:.2g}: runs "
        "then scatter at any N, and their mean obeys no closed equations.",
        1 / concentration);
  }

  /// The spread of |x|² adds about 2 E[F⁴]/N to the variance of a step of S. That matters where
  /// the leading terms cancel, as they do near the critical rate.
  [[nodiscard]] bool resolves_diffusion(double alpha, std::span<const double> at) const override {
    if (!finite_) return whole_->resolves_diffusion(alpha, summed(at));
    if (!process_.one_field() || !process_.held_lengths().empty() || !process_.predicts_variances())
      return true;
    const Batch batch = batch_at(alpha, at);
    // What reaches the student at once, or through its short memories.
    const Matrix rates = update_.slow_part().rates(alpha, 0, batch.rate);
    const double direct = intake(rates, 0) * batch.gain / process_.inputs().activity();
    const std::vector<double> whole = summed(at);
    const Matrix products = whole_->product_covariance(alpha, whole);
    const auto variance_with = [&](double slope) {  // of S + slope·R
      Matrix weights(products.rows(), 1);
      weights(0, 0) = direct * direct;
      weights(1, 0) = direct * slope;
      weights(products.rows() - 1, 0) = 2 * direct;
      return dot(weights.column(0), symmetric_product(products, weights.view()).column(0));
    };
    const double square = direct * direct * batch.forces.with_force(0, 0);
    double least = variance_with(0);
    // A squared error is S + (1 − R)².
    if (!process_.target().shape().classifies)
      least = std::min(least, variance_with(2 * (whole[1] - 1)));
    // Ordinary effects of the size are some times larger in a variance than in a mean.
    return !(6 * square * square * neglected_ >
             std::max(0.01, 100 / finite_->size) * least + 1e-20);
  }

  [[nodiscard]] double drift_seconds() const override {
    return whole_->drift_seconds() + 1e-6 +
           1e-8 * static_cast<double>(shells_.size() * layout_.block * (layout_.rows + 1));
  }
  [[nodiscard]] std::unique_ptr<Flow> with_other_nodes() const override {
    std::unique_ptr<Flow> other = whole_->with_other_nodes();
    if (!other && !has_exact_shells_) other = process_.rule().flow(process_);
    return flow_in(steps_, process_, std::move(other), finite_,
                   {.nodes = GroupFineness().nodes - 1});
  }
  [[nodiscard]] std::unique_ptr<Flow> limit() const override {
    if (steps_ == Steps::small || !process_.predicts_variances()) return nullptr;
    return flow_in(Steps::small, process_, process_.rule().flow(process_));
  }
  [[nodiscard]] std::unique_ptr<Flow> at_finite_size(double size, double side) const override {
    return whole_->at_finite_size(size, side);
  }
  [[nodiscard]] Roughness roughness() const override {
    const Roughness own = whole_->roughness();
    return {std::max(own.relative, has_exact_shells_ ? 0 : 1e-9), own.absolute};
  }
  [[nodiscard]] std::vector<double> order_parameters(std::span<const double> at) const override {
    return whole_->order_parameters(summed(at, shown_));
  }

  [[nodiscard]] std::vector<Gram> grams() const override {
    std::vector<Gram> all;
    for (std::size_t s = 0; s < shells_.size(); ++s) all.push_back({across(s, 0, 0), layout_.rows});
    return all;
  }
  [[nodiscard]] std::vector<double> invariants(std::span<const double> at) const override {
    std::vector<double> held = process_.class_sums(at.first(layout_.scalar(1, 0)));
    for (std::size_t k = 0; k < process_.held_lengths().size(); ++k)
      held.push_back(euclidean_square(at, k));
    return held;
  }

  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    size_rows(&Flow::smooth_scales, at, scales);
  }
  void magnitudes(std::span<const double> at, std::span<double> sizes) const override {
    size_rows(&Flow::magnitudes, at, sizes);
  }

 private:
  /// What all shells share in one update.
  struct Batch {
    MeanForces forces;
    OrderParameters total;
    Matrix response;  ///< A
    Matrix kick;      ///< a fluctuation of W
    Matrix rates;     ///< of the LinearUpdate
    double gain;      ///< takes the decay of the rate out of the forces, and the idle examples too
    double noise_gain;
    double rate;  ///< that decay and the schedule, which act on the optimiser's value as a whole
    double decay;
  };

  [[nodiscard]] Batch batch_at(double alpha, std::span<const double> at) const {
    // The map takes all of a batch's labels from its first moment.
    const bool is_late =
        finite_ && steps_ == Steps::whole && process_.target().shape().labels_change;
    const double time = alpha + (is_late ? (step_ - 1 / size_) * (3 + finite_->side) / 4 : 0);
    const std::vector<double> whole = summed(at);
    MeanForces forces = whole_->mean_forces(time, whole);
    OrderParameters total = OrderParameters::from_list(whole, students_, teachers_);

    const RateSchedule fading{1, process_.stepping().rate.decay, process_.stepping().rate.time};
    const double activity = process_.inputs().activity();
    Matrix kick(students_, teachers_);
    if (finite_) {
      // A force that falls so gives an unstable mode of any rate the variance that white noise
      // does.
      const double strength = kick_ / std::sqrt(2 * std::numbers::pi * activity * (alpha + 0.1));
      const Matrix root = lower_root(forces.with_force);
      layout_.for_each_overlap(students_, [&](auto k, auto m) {
        for (std::size_t j = 0; j <= k; ++j)
          kick(k, m) += strength * root(k, j) * typical_fluctuation(j, m);
      });
      // Several students can also break a symmetry among themselves.
      const Matrix lengths = lower_root(total.q);
      for (std::size_t k = 0; k < students_ && students_ > 1; ++k) {
        for_each_pair(students_, [&](auto l, auto n) {
          for (std::size_t j = 0; j <= k; ++j) {
            forces.with_across(k, l) +=
                strength * root(k, j) * typical_fluctuation(j + 2, 2 * n + 1) * lengths(l, n);
          }
        });
      }
    }
    Matrix response = over_gram(forces.with_across, total.q);
    const double gain = activity / fading.rate(time);
    const double rate = whole_->schedule_at(alpha) * fading.rate(alpha);
    const double decay = forces.decay * rate / fading.rate(time);
    return {std::move(forces),
            std::move(total),
            std::move(response),
            std::move(kick),
            update_.rates(alpha, process_.stepping().rate.eta, rate),
            gain,
            gain * gain / activity,
            rate,
            decay};
  }

  /// How much of the batch's sum goes to a row.
  [[nodiscard]] double intake(const Matrix& rates, std::size_t row) const {
    return rates(places_[row].set, rates.rows());
  }
  /// The rate of a row's `value` apart from that.
  template <class Value>
  [[nodiscard]] double from_rows(const Matrix& rates, std::size_t row, const Value& value) const {
    const auto [set, k] = places_[row];
    double sum = 0;
    for (std::size_t j = 0; j <= update_.memories(); ++j)
      sum += rates(set, j) * value(j * students_ + k);
    return sum;
  }

  void move_scalars(double alpha, const Batch& batch, std::span<const double> at,
                    std::span<double> rate) const {
    Matrix rates(0, 0);
    for (std::size_t n = 0; n < layout_.scalars; ++n) {
      if (n == 0 || n == process_.trained_outputs())
        rates = update_.rates(alpha, process_.scalar_rate(n), batch.rate);
      const auto value = [&](std::size_t row) { return at[layout_.scalar(places_[row].set, n)]; };
      for (std::size_t set = 0; set < layout_.sets; ++set) {
        rate[layout_.scalar(set, n)] =
            intake(rates, set * students_) * batch.gain * batch.forces.on_scalars[n] +
            from_rows(rates, set * students_, value);
      }
    }
  }

  /// The optimiser's step, without a constraint's last scaling. Unless it is `whole`, only the
  /// terms that are linear in it.
  void move(const Batch& batch, std::span<const double> decays, bool whole,
            std::span<const double> at, std::span<double> rate) const {
    const std::size_t rows = layout_.rows;
    const auto taken = [&](std::size_t i) { return intake(batch.rates, i); };
    const auto coasting = [&](std::size_t i, const auto& value) {
      return from_rows(batch.rates, i, value) - (i < students_ ? decays[i] * value(i) : 0);
    };
    Matrix drive(students_, teachers_);
    Matrix pull(students_, rows);
    Matrix change(rows, rows);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const double gain = shells_[s].variance * batch.gain;
      const auto respond = [&](std::size_t k, const auto& value) {
        double sum = 0;
        for (std::size_t j = 0; j < students_; ++j) sum += batch.response(k, j) * value(j);
        return gain * sum;
      };
      layout_.for_each_overlap(rows, [&](auto i, auto m) {
        const auto overlap = [&](std::size_t j) { return at[along(s, j, m)]; };
        if (i < students_) {
          drive(i, m) = gain * (batch.forces.with_teacher(i, m) + batch.kick(i, m)) +
                        respond(i, [&](std::size_t j) { return overlap(j) - batch.total.r(j, m); });
        }
        rate[along(s, i, m)] = taken(i) * drive(student(i), m) + coasting(i, overlap);
      });
      for (std::size_t l = 0; l < rows; ++l) {
        const auto overlap = [&](std::size_t j) { return at[across(s, j, l)]; };
        for (std::size_t i = 0; i < rows; ++i) {
          if (i < students_) pull(i, l) = respond(i, overlap);
          change(i, l) = taken(i) * pull(student(i), l) + coasting(i, overlap);
        }
      }
      const double noise =
          shells_[s].variance * shells_[s].variance * batch.noise_gain * shells_[s].size / size_;
      for_each_pair(rows, [&](auto i, auto j) {
        double& sum = rate[across(s, i, j)] = change(i, j) + change(j, i);
        if (!whole) return;
        const std::size_t k = student(i);
        const std::size_t l = student(j);
        const auto changed = [&](std::size_t n) { return change(i, n); };
        sum += step_ * (taken(j) * respond(l, changed) + coasting(j, changed));
        double square = noise * batch.forces.with_force(std::max(k, l), std::min(k, l));
        if (finite_) {
          // An example's F x scatters more along its mean. This much is exact for a linear rule.
          double mean = respond(l, [&](std::size_t n) { return pull(k, n); });
          for (std::size_t m = 0; m < teachers_; ++m)
            mean += shares_[s] * drive(k, m) * drive(l, m);
          square += neglected_ * mean;
        }
        sum += taken(i) * taken(j) * square;
      });
    }
  }

  [[nodiscard]] double euclidean_square(std::span<const double> at, std::size_t k) const {
    double length = 0;
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      length += at[across(s, k, k)] / shells_[s].variance;
      for (std::size_t i = along(s, k, 0); i < along(s, k + 1, 0); ++i)
        length += shares_[s] / shells_[s].variance * at[i] * at[i];
    }
    return length;
  }

  /// Half the relative rate of each student's squared Euclidean length, with the square of a step
  /// of this length.
  [[nodiscard]] std::vector<double> growth_rates(std::span<const double> at,
                                                 std::span<const double> rate,
                                                 double step = 0) const {
    std::vector<double> rates(students_);
    for (std::size_t k = 0; k < students_; ++k) {
      double growth = 0;
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        growth += rate[across(s, k, k)] / shells_[s].variance;
        for (std::size_t i = along(s, k, 0); i < along(s, k + 1, 0); ++i)
          growth += shares_[s] / shells_[s].variance * (2 * at[i] + step * rate[i]) * rate[i];
      }
      rates[k] = growth / (2 * euclidean_square(at, k));
    }
    return rates;
  }

  void restore_lengths(std::span<const double> at, std::span<double> rate) const {
    std::vector<double> stretch = growth_rates(at, rate, step_);
    for (double& x : stretch)
      x = step_ > 0 ? std::expm1(-std::log1p(2 * step_ * x) / 2) / step_ : -x;
    stretch.resize(layout_.rows);
    const auto apply = [&](std::size_t i, double by) { rate[i] += by * (at[i] + step_ * rate[i]); };
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_pair(layout_.rows, [&](auto k, auto l) {
        apply(across(s, k, l), stretch[k] + stretch[l] + step_ * stretch[k] * stretch[l]);
      });
      layout_.for_each_overlap(students_,
                               [&](auto k, auto m) { apply(along(s, k, m), stretch[k]); });
    }
  }

  /// A constraint holds the Euclidean length, which differs by chance between a start with these
  /// `shares` and the teachers. This is √N times the relative deviation.
  [[nodiscard]] double spread_of_held_length(const std::vector<double>& shares) const {
    double variance = 0;
    for (const std::vector<double>* parts : {&shares, &shares_}) {
      double length = 0;
      for (std::size_t s = 0; s < shells_.size(); ++s) length += (*parts)[s] / shells_[s].variance;
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        variance += 2 * std::pow((*parts)[s] * (1 / (shells_[s].variance * length) - 1), 2) /
                    shells_[s].carriers;
      }
    }
    return process_.held_lengths().empty() ? 0 : std::sqrt(size_ * variance);
  }

  /// Each scalar is a single number, whose noise vanishes only as its rate over N does. Once
  /// settled, it adds its mean squared force, over 4N times that rate, to a squared error.
  [[nodiscard]] bool has_noisy_scalars(double alpha, std::span<const double> at) const {
    if (layout_.scalars == 0) return false;
    const RateSchedule& own = process_.stepping().rate;
    // The noise of an earlier, larger rate may linger.
    const double gain =
        std::max(whole_->schedule_at(alpha), whole_->schedule_at(0)) * std::abs(update_.gain());
    double excess = 0;
    for (std::size_t n = 0; const double square : whole_->scalar_noise(alpha, summed(at))) {
      const double bare = RateSchedule{process_.scalar_rate(n++), own.decay, own.time}.rate(alpha);
      excess += gain * square / (4 * bare * finite_->size) * std::min(1.0, gain * bare * alpha);
    }
    const std::array wanted{Quantity{.name = "eg"}};
    Columns error = blank_columns(wanted, 1);
    // An average smooths this noise as it does the students'.
    whole_->report(alpha, summed(at), Recorder(wanted, error, 0));
    return excess > 0.01 * error[0][0] + 1e-9;
  }

  /// One over the number of components that carry the teachers, or else S if those are fewer.
  [[nodiscard]] double concentration_at(std::span<const double> at) const {
    const auto [least, most] = std::ranges::minmax(shells_, {}, &ComponentGroup::variance);
    if (least.variance == most.variance) return 0;
    const OrderParameters total = OrderParameters::from_list(summed(at), students_, teachers_);
    double of_teachers = 0;
    double of_students = 0;
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      double part = 0;
      for (std::size_t k = 0; k < students_; ++k) part += at[across(s, k, k)];
      layout_.for_each_overlap(students_, [&](auto k, auto m) {
        part += shares_[s] * std::pow(at[along(s, k, m)] - total.r(k, m), 2);
      });
      of_teachers += shares_[s] * shares_[s] / shells_[s].carriers;
      of_students += part * part / shells_[s].carriers;
    }
    // Below the floor, rounding decides the parts.
    return std::max(of_teachers, of_students / std::pow(total.q.trace() + 1e-12, 2));
  }

  [[nodiscard]] std::size_t student(std::size_t row) const { return places_[row].student; }
  [[nodiscard]] bool is_memory(std::size_t row) const {
    return places_[row].set > 0 && places_[row].set <= update_.memories();
  }
  [[nodiscard]] std::size_t across(std::size_t shell, std::size_t i, std::size_t j) const {
    return layout_.across(shell, i, j);
  }
  [[nodiscard]] std::size_t along(std::size_t shell, std::size_t i, std::size_t m) const {
    return layout_.along(shell, i, m);
  }

  /// Calls `body` with each of a shell's coordinates that starts as one of the whole, and that one.
  template <class Body>
  void for_each_copy(std::size_t shell, const Body& body) const {
    for_each_pair(layout_.rows, [&](auto i, auto j) {
      if (!is_memory(i) && !is_memory(j))
        body(across(shell, i, j), whole_layout_.across(0, student(i), student(j)));
    });
    for (std::size_t i = 0; i < layout_.rows; ++i) {
      if (is_memory(i)) continue;
      for (std::size_t m = 0; m < teachers_; ++m)
        body(along(shell, i, m), whole_layout_.along(0, student(i), m));
    }
    layout_.for_each_scalar([&](auto set, auto n) {
      if (!is_memory(set * students_)) body(layout_.scalar(set, n), whole_layout_.scalar(0, n));
    });
  }

  /// Gives every shell the sizes that the whole has by `measure`, and every memory those of its
  /// student.
  void size_rows(void (Flow::*measure)(std::span<const double>, std::span<double>) const,
                 std::span<const double> at, std::span<double> into) const {
    const std::size_t count = whole_layout_.size;
    std::vector<double> sizes(2 * count);
    (*whole_.*measure)(summed(at), std::span(sizes).first(count));
    if (shown_ > 0) (*whole_.*measure)(summed(at, shown_), std::span(sizes).last(count));
    const auto of = [&](std::size_t row, std::size_t index) {
      return sizes[(shown_ > 0 && row >= shown_ ? count : 0) + index];
    };
    const auto deviation = [&](std::size_t i) {
      return std::sqrt(of(i, across(0, student(i), student(i))));
    };
    for_each_pair(layout_.rows,
                  [&](auto i, auto j) { into[across(0, i, j)] = deviation(i) * deviation(j); });
    layout_.for_each_overlap(layout_.rows, [&](auto i, auto m) {
      into[along(0, i, m)] = of(i, whole_layout_.along(0, student(i), m));
    });
    for (std::size_t s = 1; s < shells_.size(); ++s)
      std::ranges::copy(into.first(layout_.block), &into[across(s, 0, 0)]);
    layout_.for_each_scalar(
        [&](auto set, auto n) { into[layout_.scalar(set, n)] = of(set * students_, count - 1); });
  }

  /// The coordinates of the whole, for the set that begins with the row `first`.
  [[nodiscard]] std::vector<double> summed(std::span<const double> at,
                                           std::size_t first = 0) const {
    std::vector<double> whole(whole_layout_.size);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      layout_.for_each_overlap(students_, [&](auto k, auto m) {
        whole[whole_layout_.along(0, k, m)] += shares_[s] * at[along(s, first + k, m)];
      });
    }
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const auto excess = [&](std::size_t k, std::size_t m) {
        return at[along(s, first + k, m)] - whole[whole_layout_.along(0, k, m)];
      };
      for_each_pair(students_, [&](auto k, auto l) {
        double& sum = whole[across(0, k, l)];
        sum += at[across(s, first + k, first + l)];
        for (std::size_t m = 0; m < teachers_; ++m) sum += shares_[s] * excess(k, m) * excess(l, m);
      });
    }
    for (std::size_t n = 0; n < layout_.scalars; ++n)
      whole[whole_layout_.scalar(0, n)] = at[layout_.scalar(first / students_, n)];
    return whole;
  }

  struct Place {
    std::size_t set;
    std::size_t student;
  };

  const RuleProcess& process_;
  std::unique_ptr<RuleFlow> whole_;
  std::optional<FiniteSize> finite_;
  double size_;
  std::vector<ComponentGroup> shells_;
  bool has_exact_shells_;
  Steps steps_;
  LinearUpdate update_;
  double stride_;
  double step_;  ///< h; among small steps, only to estimate what they neglect
  std::size_t students_;
  std::size_t teachers_;
  RowLayout layout_;
  RowLayout whole_layout_;
  std::size_t shown_;           ///< the first of the rows that the observables describe
  std::vector<Place> places_;   ///< of each row
  std::vector<double> shares_;  ///< τ
  double neglected_ = 0;
  double kick_ = 0;
};

std::unique_ptr<Flow> flow_in(Steps steps, const RuleProcess& process, std::unique_ptr<Flow> plain,
                              std::optional<FiniteSize> finite, GroupFineness fineness) {
  if (steps == Steps::small && !finite && process.linear_update().ends_as_gain()) return plain;
  if (dynamic_cast<RuleFlow*>(plain.get()) == nullptr) return nullptr;
  return std::make_unique<UpdateMap>(
      steps, process, std::unique_ptr<RuleFlow>(static_cast<RuleFlow*>(plain.release())), finite,
      group_components(process.inputs(), process.size(), fineness));
}

// A short memory makes the map stiff, and a Jacobian of costly averages would take too long. Small
// steps then serve, as far as Flow::at_finite_size shows that they may.
Steps steps_for(const RuleProcess& process, const Flow& plain) {
  const LinearUpdate& update = process.linear_update();
  if (has_groups(process.inputs(), process.size()) || !update.is_steady()) return Steps::whole;
  if (!update.has_short_memory()) return delay_of(process) == 0 ? Steps::small : Steps::whole;
  const RowLayout layout(process.students(), process.teachers(), update.sets(), 1, 0);
  const bool is_costly = static_cast<double>(layout.size) * plain.drift_seconds() >= 5e-4;
  return is_costly && update.lag() <= kShortLag ? Steps::small : Steps::whole;
}

std::unique_ptr<Flow> theory_of(const RuleProcess& process, std::optional<FiniteSize> finite) {
  std::unique_ptr<Flow> plain = process.rule().flow(process);
  if (!plain) return nullptr;
  const Steps steps = steps_for(process, *plain);
  return flow_in(steps, process, std::move(plain), finite);
}

}  // namespace

std::unique_ptr<Flow> flow_of_update(const RuleProcess& process) {
  return theory_of(process, {});
}

std::unique_ptr<Flow> flow_at_finite_size(const RuleProcess& process, FiniteSize finite) {
  return theory_of(process, finite);
}

}  // namespace learnsweep
