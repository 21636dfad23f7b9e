#include "models/formatting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/format.h>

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

}  // namespace

std::string csv_text(std::string_view text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0;
  if (!formula && text.find_first_of(",;\"\t\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::string field = formula ? "\"'" : "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

std::string csv_number(double number) {
  return std::isnan(number) ? std::string() : fmt::format("{}", number);
}

std::string csv_value(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? csv_number(*number) : csv_text(std::get<std::string>(value));
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  if (bytes >= 999.5) return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
  int decimals = 0;
  if (unit > 0 && bytes < 99.95) decimals = bytes < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", bytes, decimals, kUnits[unit]);
}

std::string format_duration(double seconds) {
  constexpr double kYear = 365.25 * 86400;
  if (!std::isfinite(seconds)) return "unknown";
  if (seconds > 0 && seconds < 0.001) return "<1 ms";
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", std::max(seconds, 0.0) * 1000);
  if (seconds < 59.5) return fmt::format("{:.{}f} s", seconds, seconds < 9.95 ? 1 : 0);
  if (seconds >= 2 * kYear) return fmt::format("{:.3g} years", seconds / kYear);
  if (const auto s = std::llround(seconds); s < 3600) {
    return fmt::format("{} min {:02} s", s / 60, s % 60);
  }
  if (const auto min = std::llround(seconds / 60); min < 1440) {
    return fmt::format("{} h {:02} min", min / 60, min % 60);
  }
  const auto hours = std::llround(seconds / 3600);
  return fmt::format("{} d {} h", hours / 24, hours % 24);
}

std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string listed(std::span<const std::string> items, std::string_view conjunction) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : fmt::format(" {} ", conjunction);
    text += items[i];
  }
  return text;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string shown = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool inside_character = (byte & 0xC0U) == 0x80;
    if (shown.size() > kLongest + (inside_character ? 3 : 0)) return shown + "...\"";
    shown += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown + '"';
}

std::string nearest_name(std::string_view typed, std::span<const std::string> names) {
  constexpr std::size_t kLongest = 64;
  const std::string slip = folded(typed.substr(0, kLongest));
  std::string nearest;
  std::size_t best = kLongest;
  for (const std::string& name : names) {
    const std::string target = folded(name);
    const std::size_t distance = edit_distance(slip, target);
    const bool shares_stem = std::min(slip.size(), target.size()) >= 3 &&
                             (target.starts_with(slip) || slip.starts_with(target));
    const bool close = 3 * distance <= std::max(slip.size(), target.size()) + 1;
    if ((close || shares_stem) && distance < best) {
      best = distance;
      nearest = name;
    }
  }
  return nearest;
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
