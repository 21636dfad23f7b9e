// Shell s has the variance λ, n components, and a share τ of each teacher. There the students are ρ
// times the teachers' parts, plus vectors with the overlaps S_s under Σ. The fields see only
//
//     R = Σ τ ρ        S = Σ S_s + Σ τ (ρ − R)(ρ − R)ᵀ
//
// With W = E[F bᵀ] and A = E[F uᵀ] S⁻¹, the mean of F x is known in every direction, and
//
//     dρ/dα = λ (W + A (ρ − R))        dS_s/dα = λ (A S_s + S_s Aᵀ) + λ² (n/N) E[F Fᵀ]
//
// The coordinates are S_s and ρ for each shell in turn, listed as OrderParameters, and then v.
#include "models/core/shell_flow.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/core/flow.hpp"
#include "models/inputs/shells.hpp"

namespace learnsweep {
namespace {

/// A, by rows. Directions in which S vanishes hold no part of a student, and get none.
Matrix across_response(const Matrix& with_across, const Matrix& gram) {
  const std::size_t students = gram.rows();
  Matrix response(students, students);
  if (students == 1) {
    if (gram(0, 0) > 0) response(0, 0) = with_across(0, 0) / gram(0, 0);
    return response;
  }
  Matrix lifted = gram;
  lifted.add_to_diagonal(1e-13 * gram.trace());
  const Cholesky factor(std::move(lifted));
  Vector row(padded(students));
  for (std::size_t k = 0; k < students && factor.positive(); ++k) {
    for (std::size_t l = 0; l < students; ++l) row[l] = with_across(k, l);
    factor.solve(row);
    for (std::size_t l = 0; l < students; ++l) response(k, l) = row[l];
  }
  return response;
}

class ShellFlow final : public Flow {
 public:
  ShellFlow(const RuleProcess& process, std::unique_ptr<const RuleFlow> whole)
      : process_(process),
        whole_(std::move(whole)),
        shells_(process.inputs().shells()),
        shares_(mean_shares(shells_, true)),
        students_(process.students()),
        teachers_(process.teachers()),
        triangle_(students_ * (students_ + 1) / 2),
        block_(triangle_ + students_ * teachers_) {}

  [[nodiscard]] std::vector<double> start() const override {
    const std::vector<double> whole = whole_->start();
    std::vector<double> at(size_for(whole));
    repeat(whole, at);
    const std::vector<double> shares = mean_shares(shells_, false);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for (std::size_t i = 0; i < triangle_; ++i) at[s * block_ + i] *= shares[s];
    }
    return at;
  }

  void drift(double alpha, std::span<const double> at, std::span<double> rate) const override {
    const std::vector<double> whole = summed(at);
    const OrderParameters total = OrderParameters::from_list(whole, students_, teachers_);
    const MeanForces forces = whole_->mean_forces(alpha, whole);
    const Matrix response = across_response(forces.with_across, total.q);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const double variance = shells_[s].variance;
      const double noise = variance * variance * static_cast<double>(shells_[s].size) /
                           static_cast<double>(process_.size());
      for_each_pair(students_, [&](auto k, auto l) {
        double sum = 0;
        for (std::size_t j = 0; j < students_; ++j)
          sum += response(k, j) * at[across(s, j, l)] + response(l, j) * at[across(s, j, k)];
        rate[across(s, k, l)] = variance * sum + noise * forces.with_force(k, l);
      });
      for (std::size_t n = 0; n < students_ * teachers_; ++n) {
        const std::size_t k = n / teachers_;
        const std::size_t m = n % teachers_;
        double sum = forces.with_teacher(k, m);
        for (std::size_t j = 0; j < students_; ++j)
          sum += response(k, j) * (at[along(s, j, m)] - total.r(j, m));
        rate[along(s, k, m)] = variance * sum;
      }
    }
    shrink(process_.held_lengths().empty() ? std::vector(students_, forces.decay)
                                           : holding_rates(at, rate),
           at, rate);
    if (process_.trains_outputs()) std::ranges::copy(forces.output, rate.last(students_).begin());
  }

  void report(std::span<const double> at, const Recorder& recorder) const override {
    whole_->report(summed(at), recorder);
  }
  void report_at(double alpha, std::span<const double> at,
                 const Recorder& recorder) const override {
    whole_->report_at(alpha, summed(at), recorder);
  }
  [[nodiscard]] std::vector<double> jumps_until(double horizon) const override {
    return whole_->jumps_until(horizon);
  }
  [[nodiscard]] std::string why_undefined() const override { return whole_->why_undefined(); }
  [[nodiscard]] std::string doubt(double alpha, std::span<const double> at) const override {
    return whole_->doubt(alpha, summed(at));
  }
  [[nodiscard]] double drift_seconds() const override {
    // The shells' rates differ widely, so the solver mostly needs a Jacobian.
    const auto coordinates = static_cast<double>(shells_.size() * block_);
    return (whole_->drift_seconds() + 1e-8 * coordinates) * (1 + coordinates / 4);
  }
  [[nodiscard]] std::unique_ptr<Flow> rival() const override {
    return flow_over_shells(process_, whole_->rival());
  }
  [[nodiscard]] Roughness roughness() const override { return whole_->roughness(); }
  [[nodiscard]] std::vector<double> order_parameters(std::span<const double> at) const override {
    return whole_->order_parameters(summed(at));
  }

  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    const std::vector<double> whole = summed(at);
    std::vector<double> own(whole.size());
    whole_->smooth_scales(whole, own);
    repeat(own, scales);
  }
  void magnitudes(std::span<const double> at, std::span<double> sizes) const override {
    const std::vector<double> whole = summed(at);
    std::vector<double> own(whole.size());
    whole_->magnitudes(whole, own);
    repeat(own, sizes);
  }

 private:
  [[nodiscard]] std::size_t across(std::size_t shell, std::size_t k, std::size_t l) const {
    return shell * block_ + std::max(k, l) * (std::max(k, l) + 1) / 2 + std::min(k, l);
  }
  [[nodiscard]] std::size_t along(std::size_t shell, std::size_t k, std::size_t m) const {
    return shell * block_ + triangle_ + k * teachers_ + m;
  }
  [[nodiscard]] std::size_t size_for(std::span<const double> whole) const {
    return whole.size() + (shells_.size() - 1) * block_;
  }

  /// Gives every shell the numbers of the whole.
  void repeat(std::span<const double> whole, std::span<double> into) const {
    for (std::size_t s = 0; s < shells_.size(); ++s)
      std::ranges::copy(whole, into.subspan(s * block_).begin());
  }

  /// The coordinates of the whole.
  [[nodiscard]] std::vector<double> summed(std::span<const double> at) const {
    std::vector<double> whole(block_);
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for (std::size_t i = triangle_; i < block_; ++i) whole[i] += shares_[s] * at[s * block_ + i];
    }
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      const auto excess = [&](std::size_t k, std::size_t m) {
        return at[along(s, k, m)] - whole[along(0, k, m)];
      };
      for_each_pair(students_, [&](auto k, auto l) {
        double& sum = whole[across(0, k, l)];
        sum += at[across(s, k, l)];
        for (std::size_t m = 0; m < teachers_; ++m) sum += shares_[s] * excess(k, m) * excess(l, m);
      });
    }
    const std::span outputs = at.subspan(shells_.size() * block_);
    whole.insert(whole.end(), outputs.begin(), outputs.end());
    return whole;
  }

  /// The decay that keeps each student's Euclidean length.
  [[nodiscard]] std::vector<double> holding_rates(std::span<const double> at,
                                                  std::span<const double> rate) const {
    std::vector<double> decays(students_);
    for (std::size_t k = 0; k < students_; ++k) {
      double length = 0;
      double growth = 0;
      for (std::size_t s = 0; s < shells_.size(); ++s) {
        length += at[across(s, k, k)] / shells_[s].variance;
        growth += rate[across(s, k, k)] / shells_[s].variance;
        for (std::size_t m = 0; m < teachers_; ++m) {
          const double weighted = shares_[s] * at[along(s, k, m)] / shells_[s].variance;
          length += weighted * at[along(s, k, m)];
          growth += 2 * weighted * rate[along(s, k, m)];
        }
      }
      decays[k] = growth / (2 * length);
    }
    return decays;
  }

  void shrink(const std::vector<double>& decays, std::span<const double> at,
              std::span<double> rate) const {
    for (std::size_t s = 0; s < shells_.size(); ++s) {
      for_each_pair(students_, [&](auto k, auto l) {
        rate[across(s, k, l)] -= (decays[k] + decays[l]) * at[across(s, k, l)];
      });
      for (std::size_t n = 0; n < students_ * teachers_; ++n)
        rate[along(s, 0, n)] -= decays[n / teachers_] * at[along(s, 0, n)];
    }
  }

  const RuleProcess& process_;
  std::unique_ptr<const RuleFlow> whole_;
  std::span<const Shell> shells_;
  std::vector<double> shares_;  ///< τ
  std::size_t students_;
  std::size_t teachers_;
  std::size_t triangle_;
  std::size_t block_;  ///< the coordinates of one shell
};

}  // namespace

std::unique_ptr<Flow> flow_over_shells(const RuleProcess& process, std::unique_ptr<Flow> whole) {
  if (dynamic_cast<RuleFlow*>(whole.get()) == nullptr) return nullptr;
  return std::make_unique<ShellFlow>(
      process, std::unique_ptr<const RuleFlow>(static_cast<RuleFlow*>(whole.release())));
}

std::string shell_caveat(const RuleProcess& process) {
  constexpr double kNotable = 0.01;
  const std::span<const Shell> shells = process.inputs().shells();
  // Sums over the components of the variances of a teacher's or a random student's parts, and of
  // their squares.
  std::array<double, 2> sums{};
  std::array<double, 2> squares{};
  for (const Shell& shell : shells) {
    for (std::size_t n = 0; n < 2; ++n) {
      const double part = shell.variance * (n == 0 ? shell.teacher_variance : 1);
      sums[n] += static_cast<double>(shell.size) * part;
      squares[n] += static_cast<double>(shell.size) * part * part;
    }
  }
  const double carriers = std::min(sums[0] * sums[0] / squares[0], sums[1] * sums[1] / squares[1]);
  const Stepping& stepping = process.stepping();
  const double step = stepping.rate.eta * stepping.lag(static_cast<double>(process.size())) *
                      std::ranges::max(shells, {}, &Shell::variance).variance;
  std::string caveat;
  if (step > kNotable) {
    caveat = fmt::format(
        "The flow needs a small eta*lambda_max/N, and that is {:.2g}: runs depart from it. ", step);
  }
  if (carriers * kNotable < 1) {
    caveat += fmt::format(
        "About {:.2g} components carry the fields, so runs scatter at any N and their mean may "
        "miss the flow. ",
        carriers);
  }
  return caveat + "No variances with shells.";
}

}  // namespace learnsweep
