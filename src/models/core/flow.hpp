#pragma once

#include <functional>
#include <limits>
#include <memory>

#include "models/core/process.hpp"
#include "models/core/row_layout.hpp"

// The flow of a rule. Its coordinates are S = Q − R Rᵀ and R, listed as OrderParameters, and then
// c or the scalars. S tends to zero as the students learn, and so keeps the digits of a small
// error. With the forces F, and the fields' part u = h − R b across the teachers, N times one
// step's increments are
//
//     ΔS = F uᵀ + u Fᵀ + F Fᵀ        ΔR = F bᵀ        Δc = the rule's variance rate
//
// to leading order. A decay takes from R, and twice as much from S. So does a constraint, at the
// rate that keeps each Q_kk fixed. An optimiser's short memories multiply the forces by its gain,
// and a drift of the teachers moves overlap from R to S.

namespace learnsweep {

/// Nodes for the average over one example, one in each row.
struct Nodes {
  Nodes(std::size_t count, std::size_t students, std::size_t teachers)
      : weight(padded(count)),
        label(padded(count), 1.0),
        teacher_spread(padded(count)),
        field(count, students),
        teacher(count, teachers) {}

  /// All of them again, so that there are `copies` of each.
  [[nodiscard]] Nodes repeated(std::size_t copies) const;

  Vector weight;
  Vector label;
  /// A node may leave the first teacher's field open, with this standard deviation.
  Vector teacher_spread;
  Matrix field;
  Matrix teacher;
  /// Estimates of the relative errors of the drift and of the diffusion, if they are checked.
  double error = 0;
  double variance_error = 0;
};

/// The coordinates, taken apart.
struct FlowPlace {
  double alpha;
  OrderParameters split;  ///< S and R
  Scalars scalars;
  bool is_sketch;  ///< as in Flow::sketch_drift
};

/// Averages of the forces, times the learning rate.
struct MeanForces {
  MeanForces(std::size_t students, std::size_t teachers)
      : with_across(students, students),
        with_teacher(students, teachers),
        with_force(students, students) {}

  Matrix with_across;              ///< E[F_k u_l]
  Matrix with_teacher;             ///< E[F_k b_m]
  Matrix with_force;               ///< E[F_k F_l], for l ≤ k
  std::vector<double> on_scalars;  ///< those that learn
  double decay = 0;
};

struct Quadrature {
  using NodeSource = std::function<Nodes(double alpha, const RuleState&)>;

  NodeSource nodes;
  /// The time of one average, on the reference machine.
  double seconds;
  /// If not null, a faster rule with the same answers.
  std::shared_ptr<const Rule> substitute;
  /// Whether labels are real, so that the teachers set the scale of the students.
  bool real_labels = true;
  bool is_checked = false;

  // The rest is for networks.
  /// The fast way, wherever it gives an answer.
  std::function<std::optional<MeanForces>(const FlowPlace&)> forces;
  /// The diffusion's own nodes, which are costly.
  NodeSource spread_nodes;
  Flow::Roughness roughness;
  std::function<Quadrature()> with_other_nodes;
};

/// It averages the rule's own answers, and gives the variances too.
std::unique_ptr<Flow> flow_by_quadrature(const RuleProcess& process, Quadrature quadrature);

/// All that follows from the mean forces, however they are found.
class RuleFlow : public Flow {
 public:
  RuleFlow(const RuleProcess& process, double seconds);

  [[nodiscard]] std::vector<double> start() const final;
  void drift(double alpha, std::span<const double> at, std::span<double> rate) const final;
  void report(double alpha, std::span<const double> at, const Recorder& recorder) const final;
  [[nodiscard]] std::string doubt(double alpha, std::span<const double> at) const final;
  [[nodiscard]] std::unique_ptr<Flow> at_finite_size(double size, double side) const final;
  [[nodiscard]] std::vector<double> jumps(double horizon) const final;
  [[nodiscard]] std::string why_undefined() const final { return why_undefined_; }
  [[nodiscard]] double drift_seconds() const final { return seconds_; }
  [[nodiscard]] std::vector<Gram> grams() const final;
  [[nodiscard]] std::vector<double> invariants(std::span<const double> at) const final;
  [[nodiscard]] std::vector<double> order_parameters(std::span<const double> at) const final;
  void order_drift(double alpha, std::span<const double> order, std::span<double> rate) const final;
  /// With the schedule and the optimiser's gain.
  [[nodiscard]] virtual MeanForces mean_forces(double alpha, std::span<const double> at) const = 0;
  /// The mean squared force on each scalar.
  [[nodiscard]] virtual std::vector<double> scalar_noise(double alpha,
                                                         std::span<const double> at) const = 0;
  /// The covariance over examples of F_k F_l, F_k b_m and the forces on the scalars, in the
  /// order of the coordinates, and then of F_k u_l by rows.
  [[nodiscard]] virtual Matrix product_covariance(double alpha,
                                                  std::span<const double> at) const = 0;
  /// From now on, the forces have no schedule and no gain. A map applies those itself.
  void leave_forces_bare() { is_bare_ = true; }
  /// NaN beyond the time up to which its jumps are known.
  [[nodiscard]] double schedule_at(double alpha) const;

 protected:
  /// Sets the mean increments of an example that counts, and returns the decay.
  virtual double average(double alpha, std::span<const double> at, std::span<double> mean) const;
  /// Takes from `change` what a constraint undoes.
  void keep_lengths(std::span<const double> at, std::span<double> change) const;
  [[nodiscard]] double boost() const { return is_bare_ ? 1 : gain_; }
  [[nodiscard]] double force_factor(double alpha) const {
    return is_bare_ ? 1 : schedule_at(alpha);
  }

  /// S and R.
  [[nodiscard]] OrderParameters split(std::span<const double> at) const;
  [[nodiscard]] RuleState state_at(std::span<const double> at) const;

  const RuleProcess& process_;
  RowLayout layout_;  ///< without c
  double teacher_drift_;
  mutable std::string why_undefined_;

 private:
  double seconds_;
  double gain_;
  bool is_bare_ = false;
  /// Beyond it the jumps are not known.
  mutable double last_time_ = std::numeric_limits<double>::infinity();
};

}  // namespace learnsweep
