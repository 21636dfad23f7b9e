#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "models/core/flow.hpp"
#include "models/core/row_noise.hpp"

namespace learnsweep {
namespace {

constexpr double kLargestQuadratureError = 1e-6;

/// A rule's answers at the nodes for one time and place.
struct Answers {
  double alpha;
  std::vector<double> at;
  RuleState state;
  Nodes nodes;
  Matrix force;  ///< with c's rate, or those of the scalars, in further columns
  double decay = 0;
};

class QuadratureFlow final : public RuleFlow {
 public:
  QuadratureFlow(const RuleProcess& process, Quadrature quadrature)
      : RuleFlow(process, quadrature.seconds),
        quadrature_(std::move(quadrature)),
        students_(process.students()),
        teachers_(process.teachers()),
        exchange_(process.target().shape().counts()) {}

  [[nodiscard]] bool has_fluctuations() const override {
    return process_.traits().has_fluctuations;
  }
  [[nodiscard]] std::unique_ptr<Flow> with_other_nodes() const override {
    return quadrature_.with_other_nodes
               ? flow_by_quadrature(process_, quadrature_.with_other_nodes())
               : nullptr;
  }
  [[nodiscard]] Roughness roughness() const override { return quadrature_.roughness; }
  void sketch_drift(double alpha, std::span<const double> at,
                    std::span<double> rate) const override {
    is_sketching_ = true;
    drift(alpha, at, rate);
    is_sketching_ = false;
  }
  [[nodiscard]] bool has_costly_diffusion() const override {
    return quadrature_.spread_nodes != nullptr;
  }

  [[nodiscard]] bool resolves_diffusion(double alpha, std::span<const double> at) const override {
    return !quadrature_.is_checked ||
           !(answers(alpha, at).nodes.variance_error > kLargestQuadratureError);
  }

  [[nodiscard]] std::vector<double> scalar_noise(double alpha,
                                                 std::span<const double> at) const override {
    const Answers& now = answers(alpha, at);
    std::vector<double> squares;
    for (std::size_t n = students_; n < students_ + layout_.scalars; ++n)
      squares.push_back(dot(now.force.column(n), now.force.column(n), now.nodes.weight));
    return squares;
  }

  /// Of independent random directions.
  [[nodiscard]] std::vector<double> start_covariance() const override {
    if (!process_.target().start().random) return {};
    const std::vector<double> at = start();
    const Matrix lengths = split(at).q;
    std::vector<double> covariance(at.size() * at.size());
    std::size_t next = 0;
    const auto add = [&](double variance) { covariance[next++ * (at.size() + 1)] = variance; };
    for_each_pair(students_,
                  [&](auto k, auto l) { add(k == l ? 0 : lengths(k, k) * lengths(l, l)); });
    for (std::size_t n = 0; n < students_ * teachers_; ++n)
      add(lengths(n / teachers_, n / teachers_));
    return covariance;
  }

  void diffusion(double alpha, std::span<const double> at,
                 std::span<double> covariance) const override {
    find_covariance(
        alpha, at, at.size(),
        [&](const Answers& now, double side) { return increments(now, side); }, covariance);
    if (!process_.held_lengths().empty())
      transform_covariance(covariance, at.size(), [&](auto change) { keep_lengths(at, change); });
    add_turning_noise(layout_, at, teacher_drift_, covariance);
  }

  [[nodiscard]] Matrix product_covariance(double alpha, std::span<const double> at) const override {
    const std::size_t size = layout_.size + students_ * students_;
    std::vector<double> entries(size * size);
    find_covariance(
        alpha, at, size, [&](const Answers& now, double side) { return products(now, side, size); },
        entries);
    Matrix covariance(size, size);
    for_each_pair(size, [&](auto i, auto j) { covariance(i, j) = entries[i * size + j]; });
    return covariance;
  }

  void smooth_scales(std::span<const double> at, std::span<double> scales) const override {
    const auto deviation = [&](std::size_t k) {
      return std::sqrt(std::max(at[k * (k + 3) / 2], 0.0));
    };
    auto next = scales.begin();
    for_each_pair(students_, [&](auto k, auto l) { *next++ = deviation(k) * deviation(l); });
    std::fill(next, scales.end(),
              std::sqrt(squared_length(at)) + (quadrature_.real_labels ? 1 : 0));
    if (process_.traits().variance) scales.back() = std::max(at.back(), 0.0);
  }

  void magnitudes(std::span<const double> at, std::span<double> sizes) const override {
    const double q = squared_length(at);
    const double square = q == 0 || quadrature_.real_labels ? 1 + q : q;
    std::ranges::fill(sizes, std::sqrt(square));
    std::ranges::fill(sizes.first(students_ * (students_ + 1) / 2), square);
    if (process_.traits().variance) sizes.back() = std::max(at.back(), 0.0);
  }

 private:
  /// The covariance over examples of the first `size` columns that `columns(answers, side)` gives.
  /// They are linear in b, so two values with the right spread serve for an open field.
  template <class MakeColumns>
  void find_covariance(double alpha, std::span<const double> at, std::size_t size,
                       const MakeColumns& columns, std::span<double> covariance) const {
    std::optional<Answers> own;
    if (quadrature_.spread_nodes) own = answers_at(quadrature_.spread_nodes, alpha, at);
    const Answers& now = own ? *own : answers(alpha, at);
    const Vector& weight = now.nodes.weight;
    const std::vector sides = own ? std::vector{0.0} : std::vector{-1.0, 1.0};
    const double share = process_.inputs().activity() / static_cast<double>(sides.size());
    std::vector<double> mean(size);
    std::ranges::fill(covariance.first(size * size), 0.0);
    for (const double side : sides) {
      const Matrix change = columns(now, side);
      // Pieces that stay in the cache.
      for (std::size_t first = 0; first < weight.size(); first += 512) {
        const auto piece = [&](std::span<const double> all) {
          return all.subspan(first, std::min<std::size_t>(512, all.size() - first));
        };
        for_each_pair(size, [&](auto i, auto j) {
          if (j == 0) mean[i] += share * dot(piece(change.column(i)), piece(weight));
          covariance[i * size + j] +=
              share * dot(piece(change.column(i)), piece(change.column(j)), piece(weight));
        });
      }
    }
    for_each_pair(size, [&](auto i, auto j) {
      covariance[j * size + i] = covariance[i * size + j] -= mean[i] * mean[j];
    });
  }

  [[nodiscard]] double squared_length(std::span<const double> at) const {
    double q = 0;
    for (std::size_t k = 0; k < students_; ++k) q += std::max(at[k * (k + 3) / 2], 0.0);
    for (const double r : at.subspan(students_ * (students_ + 1) / 2, students_ * teachers_))
      q += r * r;
    return q;
  }

  [[nodiscard]] MeanForces mean_forces(double alpha, std::span<const double> at) const override {
    if (auto mean =
            quadrature_.forces
                ? quadrature_.forces({alpha, split(at), process_.scalars_from(at), is_sketching_})
                : std::nullopt) {
      const double factor = force_factor(alpha);
      const double gain = factor * boost();
      for (std::size_t k = 0; k < students_; ++k) {
        scale(mean->with_across.column(k), gain);
        scale(mean->with_force.column(k), gain * gain);
      }
      scale(mean->on_scalars, gain);
      for (std::size_t m = 0; m < teachers_; ++m) scale(mean->with_teacher.column(m), gain);
      mean->decay *= factor;
      if (std::isnan(mean->with_force(0, 0)) && !std::isnan(factor) &&
          squared_length(at) < kHugeField)
        why_undefined_ = "a unit oscillates or grows too fast over the range of its field";
      return std::move(*mean);
    }
    const Answers& now = answers(alpha, at);
    const Vector& weight = now.nodes.weight;
    MeanForces mean(students_, teachers_);
    Vector across(weight.size());
    for (std::size_t l = 0; l < students_; ++l) {
      const std::span<const double> force = now.force.column(l);
      std::ranges::copy(now.nodes.field.column(l), across.begin());
      for (std::size_t m = 0; m < teachers_; ++m) {
        scale_and_add(1, across, -now.state.overlaps.along(l, m), now.nodes.teacher.column(m));
        mean.with_teacher(l, m) = dot(force, now.nodes.teacher.column(m), weight);
      }
      for (std::size_t k = 0; k < students_; ++k) {
        mean.with_across(k, l) = dot(now.force.column(k), across, weight);
        if (k >= l) mean.with_force(k, l) = dot(now.force.column(k), force, weight);
      }
    }
    for (std::size_t n = 0; n < layout_.scalars; ++n)
      mean.on_scalars.push_back(dot(now.force.column(students_ + n), weight));
    mean.decay = now.decay;
    if (is_undefined(now, mean.with_force(0, 0)))
      mean.with_force(0, 0) = std::numeric_limits<double>::quiet_NaN();
    return mean;
  }

  /// Notes why, given one of the averages.
  bool is_undefined(const Answers& now, double average) const {
    const double q = now.state.overlaps.squared_length();
    if (process_.is_typed() && std::isnan(average) && q < kHugeField)
      why_undefined_ =
          std::string(process_.traits().typed_key) + " is not a number for some examples";
    const bool is_unresolved = now.nodes.error > kLargestQuadratureError;
    if (is_unresolved) why_undefined_ = "the average over an example does not converge to 1e-5";
    if (std::isinf(now.nodes.error))
      why_undefined_ = "the average over an example takes too much work or memory";
    // Below this the variances, which go as q², would soon underflow.
    return is_unresolved || (q > 0 && q < 1e-100);
  }

  double average(double alpha, std::span<const double> at, std::span<double> mean) const override {
    if (!process_.one_field() && !process_.traits().variance)
      return RuleFlow::average(alpha, at, mean);
    const Answers& now = answers(alpha, at);
    const Matrix change = increments(now, 0);
    for (std::size_t i = 0; i < mean.size(); ++i) mean[i] = dot(change.column(i), now.nodes.weight);
    const double q = now.state.overlaps.squared_length();
    if (is_undefined(now, mean[0]))
      std::ranges::fill(mean, std::numeric_limits<double>::quiet_NaN());
    if (!process_.traits().normalises) return now.decay;
    if (process_.traits().variance) return 0;
    // Scaling back to the sphere undoes any decay. This one is 0 there, and keeps errors in q and
    // its variance from adding up. It is as fast as the rest of the flow, and so adds no stiffness.
    const double square = dot(now.force.column(0), now.force.column(0), now.nodes.weight);
    return std::sqrt(process_.inputs().activity() * square) * (q - 1) / 2;
  }

  /// The drift and the diffusion are asked for in turn, and share one quadrature.
  [[nodiscard]] const Answers& answers(double alpha, std::span<const double> at) const {
    if (last_ && last_->alpha == alpha && std::ranges::equal(at, last_->at)) return *last_;
    return last_.emplace(answers_at(quadrature_.nodes, alpha, at));
  }

  [[nodiscard]] Answers answers_at(const Quadrature::NodeSource& source, double alpha,
                                   std::span<const double> at) const {
    const RuleState state = state_at(at);
    Nodes nodes = source(alpha, state);
    const std::size_t count = nodes.field.rows();
    const std::size_t outputs = process_.trained_outputs();
    Answers now{alpha,
                {at.begin(), at.end()},
                state,
                std::move(nodes),
                Matrix(count, students_ + std::max<std::size_t>(layout_.scalars, 1))};
    const Rule& rule = quadrature_.substitute ? *quadrature_.substitute : process_.rule();
    Exchange& exchange = exchange_;
    std::ranges::fill(exchange.input_norm.value, 1.0);
    std::ranges::fill(exchange.variance.value, state.variance);
    std::ranges::fill(exchange.squared_length.value, state.overlaps.squared_length());
    std::ranges::fill(exchange.overlap.value, state.overlaps.along(0, 0));
    for (std::size_t n = 0; n < exchange.output.size(); ++n)
      std::ranges::fill(exchange.output[n].value, state.scalars.output(n));
    for (std::size_t k = 0; k < exchange.bias.size(); ++k)
      std::ranges::fill(exchange.bias[k].value, state.scalars.bias(k));
    const double factor = force_factor(alpha);
    for (std::size_t first = 0; first < count; first += kMaxLanes) {
      exchange.count = std::min(kMaxLanes, count - first);
      std::copy_n(&now.nodes.label[first], padded(exchange.count), &exchange.label[0]);
      for (std::size_t k = 0; k < students_; ++k)
        std::copy_n(&now.nodes.field(first, k), padded(exchange.count), &exchange.field[k][0]);
      const Update update =
          rule.respond({.examples = alpha, .in_flow = true}, exchange).times(factor);
      now.decay = update.shrinkage;
      const auto take = [&](const Lanes& from, double gain, std::size_t column) {
        std::transform(&from[0], &from[0] + exchange.count, &now.force(first, column),
                       [=](double x) { return gain * x; });
      };
      for (std::size_t k = 0; k < students_; ++k)
        take(exchange.force[k], boost() * update.scale, k);
      for (std::size_t n = 0; n < outputs; ++n)
        take(exchange.output_force[n], boost() * update.output_scale, students_ + n);
      for (std::size_t k = 0; k < process_.trained_biases(); ++k)
        take(exchange.bias_force[k], boost() * update.bias_scale, students_ + outputs + k);
      if (process_.traits().variance) take(exchange.variance_rate, 1, students_);
    }
    return now;
  }

  /// Room for `size` columns. Further ones hold the fields b and u, which saves allocations. The
  /// first teacher's field is moved by `side` spreads.
  [[nodiscard]] Matrix with_fields(const Answers& now, double side, std::size_t size) const {
    Matrix all(now.force.rows(), size + teachers_ + students_);
    for (std::size_t m = 0; m < teachers_; ++m)
      std::ranges::copy(now.nodes.teacher.column(m), all.column(size + m).begin());
    scale_and_add(1, all.column(size), side, now.nodes.teacher_spread);
    for (std::size_t k = 0; k < students_; ++k) {
      const std::span<double> across = all.column(size + teachers_ + k);
      std::ranges::copy(now.nodes.field.column(k), across.begin());
      for (std::size_t m = 0; m < teachers_; ++m)
        scale_and_add(1, across, -now.state.overlaps.along(k, m), all.column(size + m));
    }
    return all;
  }

  /// A column for each of those in `product_covariance`.
  [[nodiscard]] Matrix products(const Answers& now, double side, std::size_t size) const {
    Matrix all = with_fields(now, side, size);
    std::size_t next = 0;
    const auto add = [&](std::size_t k, std::span<const double> factor) {
      std::ranges::transform(now.force.column(k), factor, all.column(next++).begin(),
                             std::multiplies());
    };
    for_each_pair(students_, [&](auto k, auto l) { add(k, now.force.column(l)); });
    layout_.for_each_overlap(students_, [&](auto k, auto m) { add(k, all.column(size + m)); });
    for (std::size_t k = 0; k < layout_.scalars; ++k)
      std::ranges::copy(now.force.column(students_ + k), all.column(next++).begin());
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t l = 0; l < students_; ++l) add(k, all.column(size + teachers_ + l));
    }
    return all;
  }

  /// A column for each coordinate.
  [[nodiscard]] Matrix increments(const Answers& now, double side) const {
    const Overlaps& overlaps = now.state.overlaps;
    const Matrix& force = now.force;
    const std::size_t size = now.at.size();
    Matrix change = with_fields(now, side, size);
    const auto teacher = [&](std::size_t m) { return change.column(size + m); };
    const auto across = [&](std::size_t k) { return change.column(size + teachers_ + k); };
    std::size_t next = 0;
    const auto add = [&](const auto& at_node) {
      const std::span<double> column = change.column(next++);
      for (std::size_t i = 0; i < force.rows(); ++i) column[i] = at_node(i);
    };
    for_each_pair(students_, [&](auto k, auto l) {
      add([&](std::size_t i) {
        return force(i, k) * (across(l)[i] + force(i, l)) + force(i, l) * across(k)[i];
      });
    });
    for (std::size_t k = 0; k < students_; ++k) {
      for (std::size_t m = 0; m < teachers_; ++m)
        add([&](std::size_t i) { return force(i, k) * teacher(m)[i]; });
    }
    for (std::size_t column = students_; next < size; ++column)
      add([&](std::size_t i) { return force(i, column); });
    if (process_.traits().normalises && overlaps.squared_length() > 0)
      keep_on_sphere(overlaps, change);
    return change;
  }

  /// Adds the effect of scaling the one student so that q + c stays 1.
  void keep_on_sphere(const Overlaps& overlaps, Matrix& change) const {
    const double r = overlaps.along(0, 0);
    const double s = overlaps.across.gram(0, 0);
    for (std::size_t i = 0; i < change.rows(); ++i) {
      const double gain =
          change(i, 0) + 2 * r * change(i, 1) + (process_.traits().variance ? change(i, 2) : 0);
      const double stretch = -gain / (2 * (r * r + s));
      change(i, 0) += 2 * stretch * s;
      change(i, 1) += stretch * r;
    }
  }

  Quadrature quadrature_;
  std::size_t students_;
  std::size_t teachers_;
  mutable bool is_sketching_ = false;
  mutable Exchange exchange_;
  mutable std::optional<Answers> last_;
};

}  // namespace

std::unique_ptr<Flow> flow_by_quadrature(const RuleProcess& process, Quadrature quadrature) {
  return std::make_unique<QuadratureFlow>(process, std::move(quadrature));
}

}  // namespace learnsweep
