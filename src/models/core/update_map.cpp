// Shell s has the variance λ, n components, and a share τ of each teacher; isotropic inputs are one
// shell. There the students are ρ times the teachers' parts, plus vectors u with the overlaps S_s
// under Σ. The fields see only
//
//     R = Σ τ ρ        S = Σ S_s + Σ τ (ρ − R)(ρ − R)ᵀ
//
// With W = E[F bᵀ], A = E[F uᵀ] S⁻¹ and h = batch/N, a batch's sum of F x/N has the mean
//
//     h λ (W + A (ρ − R)) along the teachers        h λ A u across them
//
// and a noise whose overlaps are h λ² (n/N) E[F Fᵀ]. An update is linear in that sum, the students
// and their momenta, so the overlaps of all these vectors follow a closed map.
//
// The coordinates are S_s and ρ for each shell in turn, listed as OrderParameters with the momenta
// after the students, and then v and its momenta. A momentum is kept over 1 − momentum, which is
// the way that it has still to move its student.
#include "models/core/update_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "models/core/flow.hpp"
#include "models/inputs/shells.hpp"

namespace learnsweep {
namespace {

/// Cholesky's factor, with zero columns for the directions in which the matrix vanishes.
Matrix lower_root(const Matrix& gram) {
  Matrix root(gram.rows(), gram.rows());
  for_each_pair(gram.rows(), [&](auto k, auto l) {
    double rest = gram(k, l);
    for (std::size_t j = 0; j < l; ++j) rest -= root(k, j) * root(l, j);
    if (k == l) {
      root(k, k) = rest > 1e-13 * std::abs(gram(k, k)) ? std::sqrt(rest) : 0;
    } else if (root(l, l) > 0) {
      root(k, l) = rest / root(l, l);
    }
  });
  return root;
}

/// A. Directions in which S vanishes hold no part of a student, and get none.
Matrix across_response(Matrix response, const Matrix& gram) {
  const Matrix root = lower_root(gram);
  const std::size_t students = gram.rows();
  for (std::size_t k = 0; k < students; ++k) {
    for (std::size_t j = 0; j < students; ++j) {
      for (std::size_t i = 0; i < j; ++i) response(k, j) -= response(k, i) * root(j, i);
      response(k, j) = root(j, j) > 0 ? response(k, j) / root(j, j) : 0;
    }
    for (std::size_t j = students; j-- > 0;) {
      for (std::size_t i = j + 1; i < students; ++i) response(k, j) -= response(k, i) * root(i, j);
      response(k, j) = root(j, j) > 0 ? response(k, j) / root(j, j) : 0;
    }
  }
  return response;
}

/// Stands for a standard normal matrix, and has a part along each way to break a symmetry.
double typical_fluctuation(std::size_t k, std::size_t m) {
  return k == m ? 1 : -0.45 + 0.4 * std::sin(static_cast<double>(3 * k + 7 * m * m + k * m) * 2.2);
}

class UpdateMap final : public Flow {
 public:
  UpdateMap(const RuleProcess& process, std::unique_ptr<RuleFlow> whole,
            std::optional<FiniteSize> finite)
      : process_(process),
        whole_(std::move(whole)),
        finite_(finite),
        size_(static_cast<double>(process.size())),
        shells_(process.inputs().shells().begin(), process.inputs().shells().end()),
        is_plain_(!needs_map(process, *whole_)),
        momentum_(is_plain_ ? 0 : process.stepping().momentum),
        step_(static_cast<double>(process.stepping().batch) / size_),
        students_(process.students()),
        teachers_(process.teachers()),
        rows_(is_plain_ ? students_ : process.followed_vectors()),
        triangle_(rows_ * (rows_ + 1) / 2),
        block_(triangle_ + rows_ * teachers_) {
    whole_->leave_forces_bare();
    if (shells_.empty()) shells_.push_back({process.size(), 1, 1});
    shares_ = shells_.size() > 1 ? mean_shares(shells_, true) : std::vector{1.0};
    if (finite) {
      neglected_ = (2 / process.inputs().activity() - 1) / finite->size +
                   process.inputs().tail_share(finite->size);
      kick_ = finite->side / std::sqrt(finite->size);
    }
    if (finite && is_plain_) {
      // A short memory delays the mean as a batch of this length does, and adds less noise.
      const double momentum = process.stepping().momentum;
      step_ = momentum > 0 ? step_ * (1 + momentum) / (1 - momentum) : 1 / finite->size;
    }
  }

  [[nodiscard]] double stride() const override { return is_plain_ ? 0 : step_; }

  [[nodiscard]] std::vector<double> start() const override {
    const std::vector<double> whole = whole_->start();
    const OrderParameters parts = OrderParameters::from_list(whole, students_, teachers_);
    const std::size_t outputs = process_.trains_outputs() ? students_ : 0;
    std::vector<double> at(first_output() + (outputs > 0 ? rows_ : 0));
    const std::vector shares = shells_.size() > 1 ? mean_shares(shells_, false) : std::vector{1.0};
    const double kick = process_.target().start().random ? kick_ : 0;
    const double stretch = 1 + kick_ * spread_of_held_length(shares);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_pair(students_, [&](auto k, auto l) {
        at[across(s, k, l)] = stretch * shares[s] * parts.q(k, l);
      });
      for_each_overlap(students_, [&](auto k, auto m) {
        at[along(s, k, m)] =
            parts.r(k, m) + kick * std::sqrt(parts.q(k, k)) * typical_fluctuation(k, m);
      });
    }
    std::ranges::copy(std::span(whole).last(outputs), at.data() + first_output());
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
    for (std::size_t k = 0; k < students_ && process_.trains_outputs(); ++k) {
      const std::size_t own = first_output() + k;
      const double force = batch.gain * batch.forces.output[k];
      const double held = momentum_ > 0 ? at[own + students_] * (1 - momentum_) / step_ : 0;
      rate[own] = batch.rate * (force + momentum_ * held);
      if (momentum_ > 0) rate[own + students_] = force / (1 - momentum_) - held;
    }
  }

  void report(double alpha, std::span<const double> at, const Recorder& recorder) const override {
    whole_->report(alpha, summed(at), recorder);
  }
  [[nodiscard]] std::vector<double> jumps(double horizon) const override {
    return whole_->jumps(horizon);
  }
  [[nodiscard]] std::string why_undefined() const override { return whole_->why_undefined(); }

  [[nodiscard]] std::string doubt(double alpha, std::span<const double> at) const override {
    if (finite_)
      return has_noisy_outputs(alpha, at) ? "the output weights' own noise changes eg by over 1%"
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
    if (!finite_ || !process_.one_field() || !process_.held_lengths().empty()) return true;
    if (!limit_) limit_ = limit();
    const auto* plain = dynamic_cast<const RuleFlow*>(limit_.get());
    if (plain == nullptr) return true;
    const std::vector<double> whole = summed(at);
    std::vector<double> covariance(whole.size() * whole.size());
    plain->diffusion(alpha, whole, covariance);
    const double square = plain->mean_forces(alpha, whole).with_force(0, 0);
    double least = covariance[0];
    if (!process_.target().shape().classifies) {
      const double slope = 2 * (whole[1] - 1);  // of S + (1 − R)²
      least = std::min(least, least + slope * (2 * covariance[1] + slope * covariance[3]));
    }
    // Ordinary effects of the size are some times larger in a variance than in a mean.
    return !(6 * square * square * neglected_ >
             std::max(0.01, 100 / finite_->size) * least + 1e-20);
  }

  [[nodiscard]] double drift_seconds() const override {
    return whole_->drift_seconds() + 1e-6 +
           1e-8 * static_cast<double>(shells_.size() * block_ * (rows_ + 1));
  }
  [[nodiscard]] std::unique_ptr<Flow> with_other_nodes() const override {
    return update_map(process_, whole_->with_other_nodes(), finite_);
  }
  [[nodiscard]] std::unique_ptr<Flow> limit() const override {
    return process_.predicts_variances() ? process_.rule().flow(process_) : nullptr;
  }
  [[nodiscard]] std::unique_ptr<Flow> at_finite_size(double size, double side) const override {
    return whole_->at_finite_size(size, side);
  }
  [[nodiscard]] Roughness roughness() const override { return whole_->roughness(); }
  [[nodiscard]] std::vector<double> order_parameters(std::span<const double> at) const override {
    return whole_->order_parameters(summed(at));
  }

  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    std::vector<double> whole = summed(at);
    std::vector<double> own(whole.size());
    whole_->smooth_scales(whole, own);
    repeat(own, scales);
  }
  void magnitudes(std::span<const double> at, std::span<double> sizes) const override {
    std::vector<double> whole = summed(at);
    std::vector<double> own(whole.size());
    whole_->magnitudes(whole, own);
    repeat(own, sizes);
  }

 private:
  /// What all shells share in one update.
  struct Batch {
    MeanForces forces;
    OrderParameters total;
    Matrix response;  ///< A
    Matrix kick;      ///< a fluctuation of W
    double gain;      ///< takes the decay of the rate out of the forces, and the idle examples too
    double noise_gain;
    double rate;  ///< that decay and the schedule, which act on the momentum as a whole
    double decay;
  };

  [[nodiscard]] Batch batch_at(double alpha, std::span<const double> at) const {
    // The map takes all of a batch's labels from its first moment.
    const bool is_late = finite_ && !is_plain_ && process_.target().shape().labels_change;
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
      for_each_overlap(students_, [&](auto k, auto m) {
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
    Matrix response = across_response(forces.with_across, total.q);
    const double boost = is_plain_ ? 1 / (1 - process_.stepping().momentum) : 1;
    const double gain = boost * activity / fading.rate(time);
    const double rate = whole_->schedule_at(alpha) * fading.rate(alpha);
    const double decay = forces.decay * rate / fading.rate(time);
    return {std::move(forces),
            std::move(total),
            std::move(response),
            std::move(kick),
            gain,
            gain * gain / activity,
            rate,
            decay};
  }

  /// The update without a constraint's last scaling. Unless it is `whole`, only the terms that are
  /// linear in it.
  void move(const Batch& batch, std::span<const double> decays, bool whole,
            std::span<const double> at, std::span<double> rate) const {
    const double release = (1 - momentum_) / step_;
    // How much of the batch's sum goes to a row, and its change apart from that.
    const auto intake = [&](std::size_t i) {
      return i < students_ ? batch.rate : 1 / (1 - momentum_);
    };
    const auto coasting = [&](std::size_t i, const auto& value) {
      if (i >= students_) return -release * value(i);
      return (momentum_ > 0 ? batch.rate * momentum_ * release * value(i + students_) : 0) -
             decays[i] * value(i);
    };
    Matrix drive(students_, teachers_);
    Matrix pull(students_, rows_);
    Matrix change(rows_, rows_);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const double gain = shells_[s].variance * batch.gain;
      const auto respond = [&](std::size_t k, const auto& value) {
        double sum = 0;
        for (std::size_t j = 0; j < students_; ++j) sum += batch.response(k, j) * value(j);
        return gain * sum;
      };
      for_each_overlap(rows_, [&](auto i, auto m) {
        const auto overlap = [&](std::size_t j) { return at[along(s, j, m)]; };
        if (i < students_) {
          drive(i, m) = gain * (batch.forces.with_teacher(i, m) + batch.kick(i, m)) +
                        respond(i, [&](std::size_t j) { return overlap(j) - batch.total.r(j, m); });
        }
        rate[along(s, i, m)] = intake(i) * drive(student(i), m) + coasting(i, overlap);
      });
      for (std::size_t l = 0; l < rows_; ++l) {
        const auto overlap = [&](std::size_t j) { return at[across(s, j, l)]; };
        for (std::size_t i = 0; i < rows_; ++i) {
          if (i < students_) pull(i, l) = respond(i, overlap);
          change(i, l) = intake(i) * pull(student(i), l) + coasting(i, overlap);
        }
      }
      const double noise = shells_[s].variance * shells_[s].variance * batch.noise_gain *
                           static_cast<double>(shells_[s].size) / size_;
      for_each_pair(rows_, [&](auto i, auto j) {
        double& sum = rate[across(s, i, j)] = change(i, j) + change(j, i);
        if (!whole) return;
        const std::size_t k = student(i);
        const std::size_t l = student(j);
        const auto changed = [&](std::size_t n) { return change(i, n); };
        sum += step_ * (intake(j) * respond(l, changed) + coasting(j, changed));
        double square = noise * batch.forces.with_force(std::max(k, l), std::min(k, l));
        if (finite_) {
          // An example's F x scatters more along its mean. This much is exact for a linear rule.
          double mean = respond(l, [&](std::size_t n) { return pull(k, n); });
          for (std::size_t m = 0; m < teachers_; ++m)
            mean += shares_[s] * drive(k, m) * drive(l, m);
          square += neglected_ * mean;
        }
        sum += intake(i) * intake(j) * square;
      });
    }
  }

  /// Half the relative rate of each student's squared Euclidean length, with the square of a step
  /// of this length.
  [[nodiscard]] std::vector<double> growth_rates(std::span<const double> at,
                                                 std::span<const double> rate,
                                                 double step = 0) const {
    std::vector<double> rates(students_);
    for (std::size_t k = 0; k < students_; ++k) {
      double length = 0;
      double growth = 0;
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        length += at[across(s, k, k)] / shells_[s].variance;
        growth += rate[across(s, k, k)] / shells_[s].variance;
        for (std::size_t i = along(s, k, 0); i < along(s, k + 1, 0); ++i) {
          length += shares_[s] / shells_[s].variance * at[i] * at[i];
          growth += shares_[s] / shells_[s].variance * (2 * at[i] + step * rate[i]) * rate[i];
        }
      }
      rates[k] = growth / (2 * length);
    }
    return rates;
  }

  void restore_lengths(std::span<const double> at, std::span<double> rate) const {
    std::vector<double> stretch = growth_rates(at, rate, step_);
    for (double& x : stretch) x = std::expm1(-std::log1p(2 * step_ * x) / 2) / step_;
    stretch.resize(rows_);
    const auto apply = [&](std::size_t i, double by) { rate[i] += by * (at[i] + step_ * rate[i]); };
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_pair(rows_, [&](auto k, auto l) {
        apply(across(s, k, l), stretch[k] + stretch[l] + step_ * stretch[k] * stretch[l]);
      });
      for_each_overlap(students_, [&](auto k, auto m) { apply(along(s, k, m), stretch[k]); });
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
                    static_cast<double>(shells_[s].size);
      }
    }
    return process_.held_lengths().empty() ? 0 : std::sqrt(size_ * variance);
  }

  /// Each output weight is a single number, whose noise vanishes only as its rate over N does. Once
  /// settled, it adds its mean squared force, over 4N times that rate, to a squared error.
  [[nodiscard]] bool has_noisy_outputs(double alpha, std::span<const double> at) const {
    if (!process_.trains_outputs()) return false;
    const RateSchedule& own = process_.stepping().rate;
    const double bare =
        RateSchedule{process_.traits().output_rate, own.decay, own.time}.rate(alpha);
    // The noise of an earlier, larger rate may linger.
    const double gain = std::max(whole_->schedule_at(alpha), whole_->schedule_at(0)) /
                        (1 - process_.stepping().momentum);
    const double excess = gain * whole_->output_noise(alpha, summed(at)) /
                          (4 * bare * finite_->size) * std::min(1.0, gain * bare * alpha);
    const std::array wanted{Quantity{.name = "eg"}};
    Columns error = blank_columns(wanted, 1);
    report(alpha, at, Recorder(wanted, error, 0));
    return excess > 0.01 * error[0][0] + 1e-9;
  }

  /// One over the number of components that carry the teachers, or else S if those are fewer.
  [[nodiscard]] double concentration_at(std::span<const double> at) const {
    const auto [least, most] = std::ranges::minmax(shells_, {}, &Shell::variance);
    if (least.variance == most.variance) return 0;
    const OrderParameters total = OrderParameters::from_list(summed(at), students_, teachers_);
    double of_teachers = 0;
    double of_students = 0;
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      double part = 0;
      for (std::size_t k = 0; k < students_; ++k) part += at[across(s, k, k)];
      for_each_overlap(students_, [&](auto k, auto m) {
        part += shares_[s] * std::pow(at[along(s, k, m)] - total.r(k, m), 2);
      });
      of_teachers += shares_[s] * shares_[s] / static_cast<double>(shells_[s].size);
      of_students += part * part / static_cast<double>(shells_[s].size);
    }
    // Below the floor, rounding decides the parts.
    return std::max(of_teachers, of_students / std::pow(total.q.trace() + 1e-12, 2));
  }

  template <class Body>
  void for_each_overlap(std::size_t rows, const Body& body) const {
    for (std::size_t k = 0; k < rows; ++k) {
      for (std::size_t m = 0; m < teachers_; ++m) body(k, m);
    }
  }
  [[nodiscard]] std::size_t student(std::size_t row) const {
    return row < students_ ? row : row - students_;
  }
  [[nodiscard]] std::size_t across(std::size_t shell, std::size_t k, std::size_t l) const {
    return shell * block_ + std::max(k, l) * (std::max(k, l) + 1) / 2 + std::min(k, l);
  }
  [[nodiscard]] std::size_t along(std::size_t shell, std::size_t k, std::size_t m) const {
    return shell * block_ + triangle_ + k * teachers_ + m;
  }
  [[nodiscard]] std::size_t first_output() const { return shells_.size() * block_; }
  /// The place of an entry of R in the coordinates of the whole.
  [[nodiscard]] std::size_t whole_along(std::size_t k, std::size_t m) const {
    return students_ * (students_ + 1) / 2 + k * teachers_ + m;
  }

  /// Gives every shell the numbers of the whole, and every momentum those of its student.
  void repeat(std::span<const double> whole, std::span<double> into) const {
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_pair(rows_, [&](auto k, auto l) {
        into[across(s, k, l)] = whole[across(0, student(k), student(l))];
      });
      for_each_overlap(
          rows_, [&](auto k, auto m) { into[along(s, k, m)] = whole[whole_along(student(k), m)]; });
    }
    std::ranges::fill(into.subspan(first_output()), whole.back());
  }

  /// The coordinates of the whole.
  [[nodiscard]] std::vector<double> summed(std::span<const double> at) const {
    std::vector<double> whole(whole_along(students_, 0));
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_overlap(students_, [&](auto k, auto m) {
        whole[whole_along(k, m)] += shares_[s] * at[along(s, k, m)];
      });
    }
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const auto excess = [&](std::size_t k, std::size_t m) {
        return at[along(s, k, m)] - whole[whole_along(k, m)];
      };
      for_each_pair(students_, [&](auto k, auto l) {
        double& sum = whole[across(0, k, l)];
        sum += at[across(s, k, l)];
        for (std::size_t m = 0; m < teachers_; ++m) sum += shares_[s] * excess(k, m) * excess(l, m);
      });
    }
    for (std::size_t k = 0; k < students_ && process_.trains_outputs(); ++k)
      whole.push_back(at[first_output() + k]);
    return whole;
  }

  const RuleProcess& process_;
  std::unique_ptr<RuleFlow> whole_;
  std::optional<FiniteSize> finite_;
  double size_;
  std::vector<Shell> shells_;
  bool is_plain_;  ///< whether the point's theory is the plain flow
  double momentum_;
  double step_;  ///< h
  std::size_t students_;
  std::size_t teachers_;
  std::size_t rows_;  ///< the students and their momenta
  std::size_t triangle_;
  std::size_t block_;           ///< the coordinates of one shell
  std::vector<double> shares_;  ///< τ
  double neglected_ = 0;
  double kick_ = 0;
  mutable std::unique_ptr<Flow> limit_;
};

}  // namespace

// A short memory makes the map stiff, and a Jacobian of costly averages would take too long. The
// plain flow then serves, as far as Flow::at_finite_size shows that it may.
bool needs_map(const RuleProcess& process, const Flow& plain) {
  const Stepping& stepping = process.stepping();
  if (!process.inputs().shells().empty()) return true;
  if (stepping.momentum == 0) return stepping.batch > 1;
  const std::size_t coordinates =
      process.students() * (2 * process.students() + 1 + 2 * process.teachers());
  return stepping.lag(static_cast<double>(process.size())) > kShortLag ||
         static_cast<double>(coordinates) * plain.drift_seconds() < 5e-4;
}

std::unique_ptr<Flow> update_map(const RuleProcess& process, std::unique_ptr<Flow> whole,
                                 std::optional<FiniteSize> finite) {
  if (dynamic_cast<RuleFlow*>(whole.get()) == nullptr) return nullptr;
  return std::make_unique<UpdateMap>(
      process, std::unique_ptr<RuleFlow>(static_cast<RuleFlow*>(whole.release())), finite);
}

}  // namespace learnsweep
