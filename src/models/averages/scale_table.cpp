#include "models/averages/scale_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include <boost/math/special_functions/gamma.hpp>

namespace learnsweep {

const ScaleTable& ScaleTable::of(double dof) {
  static std::mutex mutex;
  static std::map<double, ScaleTable> known;
  const std::lock_guard lock(mutex);
  return known.try_emplace(dof, dof).first->second;
}

ScaleTable::ScaleTable(double dof)
    : dof_(dof),
      log_last_(std::log((dof / 2 - 1) / boost::math::gamma_p_inv(dof / 2, kLeastChance))) {
  // The part of E s = 1 that the largest scales make up.
  const auto share_above = [&](double chance) {
    return chance < 1 ? boost::math::gamma_p(dof / 2 - 1, boost::math::gamma_p_inv(dof / 2, chance))
                      : 1;
  };
  double from = kLeastChance;
  double before = share_above(from);
  while (from < 1) {
    const auto to = std::bit_cast<double>(std::bit_cast<std::uint64_t>(from) + (1ULL << kBinShift));
    const double share = share_above(to);
    means_.push_back((share - before) / (to - from));
    before = share;
    from = to;
  }
  means_.push_back(means_.back());
}

// Past the table, the tail is a power law.
double ScaleTable::log_at(double log_chance) const {
  const double beyond = std::log(kLeastChance) - log_chance;
  return beyond >= 0 ? log_last_ + 2 / dof_ * beyond
                     : std::log(at(std::max(std::exp(log_chance), kLeastChance)));
}

double ScaleTable::mean_in(int octave) const {
  double sum = 0;
  for (int bin = 0; bin < kBins; ++bin) sum += at(std::ldexp(1 + (bin + 0.5) / kBins, -octave - 1));
  return sum / kBins;
}

}  // namespace learnsweep
