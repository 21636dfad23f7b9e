// The axes are first turned to the directions in which the formula changes most, where quasi-random
// points are most even. A formula that is constant between jumps is integrated exactly along the
// first of them. The points are then spread out as far as the formula's weight lies, and weighted
// back, which finds rare events and far tails. Sets with different shifts give the error.
#include "formula/sampled_mean.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <optional>
#include <random>

#include "formula/line_mean.hpp"
#include "learnsweep/numerics/vector_math.hpp"
#include "numerics/sobol.hpp"
#include "numerics/work.hpp"

namespace learnsweep::formula {
namespace {

constexpr std::size_t kSets = 16;
constexpr std::size_t kPilotPoints = 256;
constexpr int kMostPilots = 12;
constexpr double kFurthestReach = 38;
// In nanoseconds on the reference machine.
constexpr double kCheapWork = 2e7;
constexpr double kMostWork = 2e9;

class Sampling {
 public:
  explicit Sampling(SampledTerm term)
      : weight_(term.weight),
        graph_(std::move(term.graph)),
        root_(term.root),
        boundaries_(boundaries_of(graph_, root_)),
        formula_(graph_, root_),
        origin_(std::move(term.origin)),
        axes_(std::move(term.axes)),
        normals_(axes_.size()),
        points_(axes_.size()),
        values_(origin_.size()),
        spreads_(axes_.size(), 1) {
    for (const Lanes& lanes : values_) arrays_.push_back(&lanes[0]);
    if (axes_.size() > 1) turn_axes();
    if (!boundaries_.empty() && !axes_.empty()) {
      along_ = axes_.front();
      axes_.erase(axes_.begin());
      points_.pop_back();
      spreads_.pop_back();
      reach_as_far_as(6);
    }
    adapt();
    refine();
  }

  /// Doubles the points.
  void refine() {
    std::size_t wanted = std::max(sets_.size(), kSets);
    if (sets_.empty()) {
      count_ = lines_ ? 64 : 256;
    } else {
      (count_ < kSobolPoints ? count_ : wanted) *= 2;
    }
    while (sets_.size() < wanted) sets_.push_back({new_shifts()});
    double sum = 0;
    double sizes = 0;
    for (Set& set : sets_) {
      extend(set, count_);
      sum += set.sum;
      sizes += set.size;
    }
    const auto number = static_cast<double>(wanted);
    const double total = number * static_cast<double>(count_);
    double scatter = 0;
    for (const Set& set : sets_) scatter = std::hypot(scatter, set.sum - sum / number);
    mean = weight_ * sum / total;
    size = weight_ * sizes / total;
    error = weight_ * scatter * std::sqrt(number / (number - 1)) / total;
    work = total * nanoseconds();
  }

  double mean = 0;
  double size = 0;
  double error = 0;
  double work = 0;

 private:
  struct Set {
    std::vector<std::uint64_t> shifts;
    std::size_t count = 0;
    double sum = 0;
    double size = 0;
  };

  [[nodiscard]] double nanoseconds() const {
    const auto variables = static_cast<double>(origin_.size());
    const double each = formula_.nanoseconds() + 0.3 * variables;
    return (lines_ ? 30 * each + 100 : each) + variables * (1 + 0.1 * variables);
  }

  std::vector<std::uint64_t> new_shifts() {
    std::vector<std::uint64_t> shifts(points_.size());
    std::ranges::generate(shifts, std::ref(random_));
    return shifts;
  }

  void reach_as_far_as(double reach) {
    reach_ = std::min(reach, kFurthestReach);
    lines_.emplace(graph_, root_, boundaries_, along_, reach_);
  }

  /// Sets the variables from the points.
  void place() {
    for (std::size_t n = 0; n < values_.size(); ++n) {
      for_each_pack(kMaxLanes, [&](std::size_t i) {
        Pack sum(origin_[n]);
        for (std::size_t j = 0; j < axes_.size(); ++j)
          sum = fma(Pack(axes_[j][n]), load(&points_[j][i]), sum);
        store(&values_[n][i], sum);
      });
    }
  }

  /// The mean outer product of the slopes, taken over a whole standard deviation.
  Matrix slopes_of(const Program& program, double& trace) {
    const std::size_t count = axes_.size();
    Matrix products(count, count);
    const std::vector<std::uint64_t> shifts = new_shifts();
    std::vector<Lanes> slopes(count);
    for (std::size_t first = 0; first < 2 * kMaxLanes; first += kMaxLanes) {
      normals_.fill(shifts, first, points_);
      place();
      Lanes here;
      program.run(kMaxLanes, arrays_, std::array{&here[0]});
      for (std::size_t j = 0; j < count; ++j) {
        const auto move = [&](double distance) {
          for (std::size_t n = 0; n < values_.size(); ++n) {
            for (double& value : values_[n].value) value += distance * axes_[j][n];
          }
        };
        move(1);
        program.run(kMaxLanes, arrays_, std::array{&slopes[j][0]});
        move(-1);
        for (std::size_t i = 0; i < kMaxLanes; ++i) slopes[j][i] -= here[i];
        for (std::size_t k = 0; k <= j; ++k) {
          products(j, k) +=
              std::inner_product(&slopes[j][0], &slopes[j][0] + kMaxLanes, &slopes[k][0], 0.0);
        }
      }
    }
    trace = products.trace();
    return products;
  }

  void turn_axes() {
    const std::size_t count = axes_.size();
    // The diagonal keeps every axis, and decides between equal ones.
    Matrix total(count, count);
    for (std::size_t j = 0; j < count; ++j) total(j, j) = 1e-6 / static_cast<double>(j + 1);
    for (const Id id : boundaries_.empty() ? std::vector{root_} : boundaries_) {
      double trace = 0;
      const Matrix own = slopes_of(Program(graph_, id), trace);
      for (std::size_t j = 0; j < count && std::isnormal(trace); ++j) {
        for (std::size_t k = 0; k <= j; ++k) total(j, k) += own(j, k) / trace;
      }
    }
    const Matrix eigenvectors = semidefinite_root(total, 0);
    std::vector<std::vector<double>> turned(count, std::vector<double>(origin_.size()));
    for (std::size_t a = 0; a < count; ++a) {
      const std::span<const double> vector = eigenvectors.column(count - 1 - a);
      // With a definite sign, so that nearly equal states get nearly equal errors.
      const double largest = std::ranges::max(vector, {}, [](double x) { return std::abs(x); });
      const double length = std::copysign(
          std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0)),
          largest);
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t n = 0; n < origin_.size(); ++n)
          turned[a][n] += vector[j] / length * axes_[j][n];
      }
    }
    axes_ = std::move(turned);
  }

  /// Leaves the weighted values of some points, and their sizes.
  void evaluate(std::span<const std::uint64_t> shifts, std::size_t first) {
    note_work(kMaxLanes * nanoseconds());
    normals_.fill(shifts, first, points_);
    Lanes log_weights;
    for (std::size_t j = 0; j < points_.size(); ++j) {
      const double spread = spreads_[j];
      if (spread == 1) continue;
      const double constant = std::log(spread);
      for (std::size_t i = 0; i < kMaxLanes; ++i) {
        log_weights[i] += constant + (1 - spread * spread) / 2 * points_[j][i] * points_[j][i];
        points_[j][i] *= spread;
      }
    }
    place();
    if (lines_) {
      (*lines_)(values_, means_, sizes_);
    } else {
      formula_.run(kMaxLanes, arrays_, std::array{&means_[0]});
    }
    for_each_pack(kMaxLanes, [&](std::size_t i) {
      const Pack weight = clamped_exp(load(&log_weights[i]));
      store(&sizes_[i], weight * (lines_ ? load(&sizes_[i]) : abs(load(&means_[i]))));
      store(&means_[i], weight * load(&means_[i]));
    });
  }

  void extend(Set& set, std::size_t count) {
    for (; set.count < count; set.count += kMaxLanes) {
      evaluate(set.shifts, set.count);
      set.sum = std::accumulate(&means_[0], &means_[0] + kMaxLanes, set.sum);
      set.size = std::accumulate(&sizes_[0], &sizes_[0] + kMaxLanes, set.size);
    }
  }

  /// The cross-entropy method. Returns whether the spreads have settled.
  bool fit_spreads(std::vector<double> sizes, const Matrix& squares) {
    const double largest = std::ranges::max(sizes);
    for (double& one : sizes) one /= largest;
    const auto effective_count = [&] {
      return std::pow(std::accumulate(sizes.begin(), sizes.end(), 0.0), 2) /
             std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0);
    };
    // Where a few points have all the weight, it goes only a part of the way towards them.
    int softenings = 0;
    for (; softenings < 8 && effective_count() < kPilotPoints / 8.0; ++softenings) {
      for (double& one : sizes) one = std::sqrt(one);
    }
    const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
    const double chance = 1 + 3 * std::sqrt(2 / effective_count());
    bool settled = softenings == 0;
    for (std::size_t j = 0; j < spreads_.size(); ++j) {
      const double variance =
          std::inner_product(sizes.begin(), sizes.end(), squares.column(j).begin(), 0.0) / total;
      const double spread = variance > chance ? 1.1 * std::sqrt(variance) : 1;
      settled &= spread < 1.5 * spreads_[j];
      spreads_[j] = spread;
    }
    return settled;
  }

  void adapt() {
    std::vector<double> sizes(kPilotPoints);
    Matrix squares(kPilotPoints, points_.size());
    for (int pilot = 0; pilot < kMostPilots; ++pilot) {
      const std::vector<std::uint64_t> shifts = new_shifts();
      for (std::size_t first = 0; first < kPilotPoints; first += kMaxLanes) {
        evaluate(shifts, first);
        std::ranges::copy(sizes_.value, &sizes[first]);
        for (std::size_t j = 0; j < points_.size(); ++j) {
          std::ranges::transform(points_[j].value, &squares(first, j),
                                 [](double x) { return x * x; });
        }
      }
      const double found = std::accumulate(sizes.begin(), sizes.end(), 0.0) / kPilotPoints;
      if (!std::isfinite(found)) return;
      // What lies beyond the ends of the lines must not matter.
      const double needed = std::sqrt(-2 * std::log(1e-4 * found));
      if (lines_ && reach_ < std::min(needed, kFurthestReach)) {
        reach_as_far_as(std::min(needed + 0.5, 2 * reach_));
      } else if (found == 0) {
        if (spreads_.empty() || spreads_[0] > 8) return;
        for (double& spread : spreads_) spread *= 2;
      } else if (fit_spreads(sizes, squares)) {
        return;
      }
    }
  }

  double weight_;
  Graph graph_;
  Id root_;
  std::vector<Id> boundaries_;
  Program formula_;
  std::vector<double> origin_;
  std::vector<std::vector<double>> axes_;  ///< without that of the lines
  SobolNormals normals_;
  std::vector<Lanes> points_;
  std::vector<Lanes> values_;
  std::vector<const double*> arrays_;
  std::vector<double> spreads_;
  std::vector<double> along_;
  double reach_ = 0;
  std::optional<LineMean> lines_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc*): an average is a function of its arguments
  std::vector<Set> sets_;
  std::size_t count_ = 0;  ///< of the points in each
  Lanes means_;
  Lanes sizes_;
};

}  // namespace

double sampled_mean(std::vector<SampledTerm> terms, double aim, double beside) {
  std::deque<Sampling> parts;
  for (SampledTerm& term : terms) parts.emplace_back(std::move(term));
  while (true) {
    double mean = 0;
    double size = beside;
    double error = 0;
    double work = 0;
    for (const Sampling& part : parts) {
      mean += part.mean;
      size += part.size;
      error = std::hypot(error, part.error);
      work += part.work;
    }
    const double allowed = work > kMostWork ? kLargestError : work > kCheapWork ? kUsualError : aim;
    if (error <= allowed * size) return mean;
    // Even at best, the error falls only as fast as the work grows.
    if (!(work * error / size < kMostWork * kLargestError))
      return std::numeric_limits<double>::quiet_NaN();
    std::ranges::max_element(parts, {}, &Sampling::error)->refine();
  }
}

}  // namespace learnsweep::formula
