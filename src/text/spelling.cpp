#include "text/spelling.hpp"

#include <algorithm>
#include <vector>

namespace learnsweep {
namespace {

/// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

/// Short words that differ by a letter are mostly different words: ema, beta and eta.
bool is_slip(std::string_view typed, std::string_view name) {
  const std::size_t distance = edit_distance(typed, name);
  const std::size_t length = std::max(typed.size(), name.size());
  if (distance != 1) return distance == 0 || (distance == 2 && length >= 10);
  if (length >= 6 || std::ranges::is_permutation(typed, name)) return true;
  return length >= 3 && typed[0] == name[0] && (typed.size() != name.size() || length == 5);
}

}  // namespace

std::string nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t kLongest = 64;
  const std::string slip = folded(typed.substr(0, kLongest));
  std::string nearest;
  std::size_t best = kLongest;
  std::vector<std::string> completions;
  for (const std::string& name : names) {
    const std::string target = folded(name);
    if (slip.size() >= 3 && target.starts_with(slip)) completions.push_back(name);
    if (is_slip(slip, target) && edit_distance(slip, target) < best) {
      best = edit_distance(slip, target);
      nearest = name;
    }
  }
  return nearest.empty() && completions.size() == 1 ? completions[0] : nearest;
}

std::string folded(std::string_view name) {
  std::string result(name);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == '-') c = '_';
  }
  return result;
}

}  // namespace learnsweep
