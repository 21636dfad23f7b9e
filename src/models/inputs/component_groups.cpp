// What becomes of a component depends on its variance λ, smoothly, and not on its number. So the
// theory needs only two distributions of ln λ, that of the components and that of the teachers'
// shares, and each can give way to Gauss's rule in a few panels.
#include "models/inputs/component_groups.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "models/inputs/shells.hpp"
#include "numerics/gauss_rule.hpp"

namespace learnsweep {
namespace {

/// So many variances in a panel are taken as they are.
constexpr std::size_t kMostSeparateVariances = 8;
/// Variances that are smaller than the largest by this much in ln λ hardly move a student.
constexpr double kLogRange = 30;

/// Components whose variances agree to 1 in 2048. Their mean serves for them to 10⁻⁸.
struct VarianceBin {
  double weight = 0;
  double variance = 0;  ///< the mean under that weight
  double squares = 0;   ///< of the components' weights
};

/// By ascending variance. `weight_of(j)` may be 0.
template <class Weight>
std::vector<VarianceBin> variance_bins(std::span<const double> variances, const Weight& weight_of) {
  std::map<std::uint64_t, VarianceBin> bins;
  auto last = bins.end();
  for (std::size_t j = 0; j < variances.size(); ++j) {
    const double weight = weight_of(j);
    if (weight == 0) continue;
    last = bins.try_emplace(last, std::bit_cast<std::uint64_t>(variances[j]) >> 41U);
    VarianceBin& bin = last->second;
    bin.weight += weight;
    bin.variance += (variances[j] - bin.variance) * (weight / bin.weight);
    bin.squares += weight * weight;
  }
  std::vector<VarianceBin> sorted;
  sorted.reserve(bins.size());
  for (const auto& [bits, bin] : bins) sorted.push_back(bin);
  return sorted;
}

/// The mean share of a normal component in a normalised vector, as a function of its variance.
class MeanShare {
 public:
  MeanShare() = default;
  /// `bins` count the vector's components.
  explicit MeanShare(std::span<const VarianceBin> bins) {
    std::vector<Shell> shells;
    for (const VarianceBin& bin : bins)
      shells.push_back({static_cast<std::uint64_t>(bin.weight), bin.variance, 1});
    const std::vector<double> shares = mean_shares(shells, false);
    for (std::size_t i = 0; i < bins.size(); ++i)
      factors_.push_back({bins[i].variance, shares[i] / bins[i].weight / bins[i].variance});
  }

  [[nodiscard]] double operator()(double variance) const {
    const auto above = std::ranges::upper_bound(factors_, variance, {}, &Node::x);
    if (above == factors_.begin()) return variance * above->weight;
    const Node& below = *std::prev(above);
    if (above == factors_.end()) return variance * below.weight;
    return variance *
           std::lerp(below.weight, above->weight, (variance - below.x) / (above->x - below.x));
  }

 private:
  std::vector<Node> factors_;  ///< of the variance, and nearly constant
};

struct BinnedSpectra {
  std::vector<VarianceBin> components;
  MeanShare in_uniform_direction;
  std::vector<VarianceBin> teacher;  ///< empty if it is even
};

/// One point asks several times, and a long spectrum is slow to evaluate.
const BinnedSpectra& binned_spectra(const InputLaw& inputs, std::size_t size) {
  thread_local std::pair<std::string, std::size_t> known;
  thread_local BinnedSpectra spectra;
  std::pair wanted{inputs.identity(), size};
  if (wanted == known) return spectra;
  const Vector padded_variances = inputs.variances(size);
  const std::span variances = std::span(padded_variances).first(size);
  Vector powers = inputs.teacher_variances(size);
  BinnedSpectra found{variance_bins(variances, [](std::size_t) { return 1.0; })};
  found.in_uniform_direction = MeanShare(found.components);
  const bool is_fixed = has_fixed_teacher(inputs);
  if (is_fixed || (!powers.empty() && std::cmp_less(std::ranges::count(powers, powers[0]), size))) {
    for (std::size_t j = 0; j < size; ++j) powers[j] *= variances[j];
    const MeanShare share(variance_bins(std::span(powers).first(size),
                                        [&](std::size_t j) { return powers[j] > 0 ? 1.0 : 0.0; }));
    const double total = std::accumulate(powers.begin(), powers.end(), 0.0);
    found.teacher = variance_bins(
        variances, [&](std::size_t j) { return is_fixed ? powers[j] / total : share(powers[j]); });
  }
  spectra = std::move(found);
  known = std::move(wanted);
  return spectra;
}

/// The smallest variances decide the late error, so the first panels are narrow. The largest one
/// decides whether long steps are stable, so it is a panel of its own.
std::vector<std::span<const VarianceBin>> variance_panels(std::span<const VarianceBin> bins,
                                                          double widest) {
  std::vector<std::span<const VarianceBin>> panels{bins.last(1)};
  const double negligible = bins.back().variance * std::exp(-kLogRange);
  bins = bins.first(bins.size() - 1);
  double width = widest / 6;
  while (!bins.empty()) {
    const double end = std::max(bins.front().variance * std::exp(width), negligible);
    const auto count = static_cast<std::size_t>(
        std::ranges::upper_bound(bins, end, {}, &VarianceBin::variance) - bins.begin());
    panels.push_back(bins.first(count));
    bins = bins.subspan(count);
    width = std::min(3 * width, widest);
  }
  return panels;
}

/// Replaces each panel by its nodes. False if any of them had to be a quadrature's.
bool condense(std::vector<VarianceBin>& bins, GroupFineness fineness) {
  bool is_exact = true;
  std::vector<VarianceBin> nodes;
  for (const auto panel : variance_panels(bins, fineness.widest_panel)) {
    if (panel.size() <= kMostSeparateVariances) {
      nodes.insert(nodes.end(), panel.begin(), panel.end());
      continue;
    }
    is_exact = false;
    std::vector<Node> terms;
    VarianceBin whole;
    for (const VarianceBin& bin : panel) {
      terms.push_back({std::log(bin.variance), bin.weight});
      whole.weight += bin.weight;
      whole.squares += bin.squares;
    }
    for (const auto [log, weight] : gauss_rule(terms, fineness.nodes))
      nodes.push_back({weight, std::exp(log), whole.squares * (weight / whole.weight)});
  }
  bins = std::move(nodes);
  return is_exact;
}

Grouping shells_as_groups(std::span<const Shell> shells) {
  const auto shares = [&](bool of_teacher) {
    return shells.size() > 1 ? mean_shares(shells, of_teacher) : std::vector{1.0};
  };
  const std::vector<double> teacher = shares(true);
  const std::vector<double> start = shares(false);
  Grouping grouping;
  for (std::size_t s = 0; s < shells.size(); ++s) {
    const auto size = static_cast<double>(shells[s].size);
    grouping.groups.push_back({size, shells[s].variance, teacher[s], start[s], size});
    grouping.has_even_teacher &= shells[s].teacher_variance == shells[0].teacher_variance;
  }
  return grouping;
}

}  // namespace

bool has_groups(const InputLaw& inputs, std::uint64_t size) {
  if (inputs.reuse() != nullptr) return false;
  return !inputs.shells().empty() || (inputs.family() == InputLaw::Family::normal &&
                                      inputs.has_variances() && size <= kMostGroupedComponents);
}

Grouping group_components(const InputLaw& inputs, std::uint64_t size, GroupFineness fineness) {
  const auto n = static_cast<double>(size);
  if (!inputs.shells().empty()) return shells_as_groups(inputs.shells());
  if (inputs.closes_flow() || !inputs.has_variances()) return {{{n, 1, 1, 1, n}}};

  auto [components, uniform_share, teacher] = binned_spectra(inputs, size);
  Grouping grouping{.is_exact = condense(components, fineness),
                    .has_even_teacher = teacher.empty()};
  if (!teacher.empty()) grouping.is_exact &= condense(teacher, fineness);
  for (const VarianceBin& bin : components) {
    const double share = bin.weight * uniform_share(bin.variance);
    grouping.groups.push_back(
        {bin.weight, bin.variance, teacher.empty() ? share : 0, share, bin.weight});
  }
  for (const VarianceBin& bin : teacher) {
    // Its square may have underflowed.
    if (bin.squares > 1e-200)
      grouping.groups.push_back(
          {0, bin.variance, bin.weight, 0, bin.weight * bin.weight / bin.squares});
  }
  for (const auto share : {&ComponentGroup::teacher_share, &ComponentGroup::start_share}) {
    double sum = 0;
    for (const ComponentGroup& group : grouping.groups) sum += group.*share;
    for (ComponentGroup& group : grouping.groups) group.*share /= sum;
  }
  return grouping;
}

}  // namespace learnsweep
