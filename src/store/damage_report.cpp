#include "store/damage_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "store/descriptions.hpp"
#include "text/phrases.hpp"

namespace learnsweep {
namespace {

std::string damaged_parts(const Damage& damage) {
  if (damage.description) return "its keys, times, seed or request";
  constexpr std::size_t kMostReplicas = 8;
  const std::size_t count = damage.replicas.size();
  std::vector<std::string> parts;
  if (count > kMostReplicas) {
    parts.push_back(counted(count, "replica"));
  } else if (count > 0) {
    parts.push_back(
        fmt::format("replica{} {}", count > 1 ? "s" : "", fmt::join(damage.replicas, ", ")));
  }
  if (damage.theory) parts.emplace_back("the theory");
  if (damage.steps) parts.emplace_back("the steps");
  return listed(parts, "and");
}

}  // namespace

std::string describe_damage(std::span<const Damage> damages, const Layout& layout) {
  constexpr std::size_t kMostPoints = 20;
  std::string text =
      fmt::format("{} is damaged at {}:", layout.path.string(), counted(damages.size(), "point"));
  for (const Damage& damage : damages.first(std::min(damages.size(), kMostPoints))) {
    text += fmt::format("\n  point {} ({}): {}", damage.point,
                        layout.requests[damage.point].point.describe(), damaged_parts(damage));
  }
  if (damages.size() > kMostPoints) {
    text += fmt::format("\n  and {} more; `status --verify --json` lists all",
                        damages.size() - kMostPoints);
  }
  return text;
}

std::string damage_error(std::span<const Damage> damages, const Layout& layout) {
  const char* remedy = std::ranges::any_of(damages, &Damage::description)
                           ? kMisdescriptionRemedy
                           : "`learnsweep rerun` computes them again";
  return fmt::format("{}\n{}.", describe_damage(damages, layout), remedy);
}

std::string describe_older_results(const Verification& verification) {
  return fmt::format(
      "this file cannot be fully checked, since it holds results from format version 1, which has "
      "no checksums. Their theory is unchecked, and so are {} without a stored final state",
      counted(verification.unchecked, "trajectory", "trajectories"));
}

}  // namespace learnsweep
