#include "cli/summary_table.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "cli/stop_times.hpp"
#include "store/addressing.hpp"
#include "store/precision.hpp"
#include "store/sample.hpp"
#include "text/csv.hpp"

namespace learnsweep::cli {
namespace {

using Names = std::vector<std::string>;

/// Fewer neighbouring values are not worth a read of their own.
constexpr std::size_t kShortestRead = 512;

/// How many times to summarise at once. Few are picked out of whole histories, so they must be
/// enough to bound the number of passes over the file.
std::size_t times_at_once(std::size_t times, std::size_t replicas, std::size_t values_at_once) {
  constexpr std::size_t kMostRows = 16384;
  constexpr std::size_t kMostPasses = 8;
  const std::size_t fewest = std::min((times + kMostPasses - 1) / kMostPasses, kShortestRead);
  return std::clamp(values_at_once / replicas, fewest, kMostRows);
}

Names scalars(const Layout& layout, QuantitySpec::Scope scope) {
  Names names;
  for (const Layout::Array& array : layout.arrays) {
    if (array.scope == scope && array.extents.empty()) names.push_back(array.name);
  }
  return names;
}

class Summary {
 public:
  Summary(const ResultsReader& results, const std::map<Point, Point>& written)
      : results_(results),
        layout_(results.layout()),
        keys_(results.used_keys()),
        observables_(scalars(layout_, QuantitySpec::Scope::history)),
        predictions_(scalars(layout_, QuantitySpec::Scope::theory)) {
    if (find_array(layout_, "alpha_stop") != nullptr) stop_columns_.emplace(results, written);
  }

  [[nodiscard]] std::string heading() const {
    std::string line;
    for (const std::string& key : keys_) line += csv_text(key) + ",";
    line += "alpha,step,n_diverged,n_failed";
    if (stop_columns_) line += ",n_stopped,mean_over";
    for (const std::string& name : observables_) {
      for (const char* suffix : {"_n", "_mean", "_sem", "_var", "_median"}) {
        line.append(",").append(csv_text(name + suffix));
      }
    }
    for (const std::string& name : predictions_) line.append(",").append(csv_text(name));
    return line + (stop_columns_ ? StopColumns::heading() : "") + "\n";
  }

  /// The marks are read before the values, which a live run writes in the opposite order.
  void turn_to(std::size_t point) {
    point_ = point;
    statuses_ = results_.statuses(point);
    counts_ = count_statuses(statuses_);
    has_theory_ = results_.has_theory(point);
    steps_ = results_.steps(point);
    stops_ = has_stops(layout_, point) ? results_.values("alpha_stop", point, 0, 1)
                                       : std::vector<double>(statuses_.size(), kUnset);
    stop_times_ = stop_times(stops_, statuses_);
    key_fields_.clear();
    for (const std::string& key : keys_) {
      if (const Value* value = layout_.requests[point].point.find(key)) {
        key_fields_ += csv_value(*value);
      }
      key_fields_ += ',';
    }
  }

  [[nodiscard]] const Withheld& withheld() const { return withheld_; }

  [[nodiscard]] std::string rows(std::size_t first, std::size_t times) {
    std::vector<std::string> lines = beginnings(first, times);
    for (const std::string& name : observables_) add_statistics(name, first, lines);
    for (const std::string& name : predictions_) {
      const auto values = results_.values(name, point_, first, times);
      for (std::size_t i = 0; i < times; ++i) {
        lines[i].append(",").append(csv_number(has_theory_ ? values[i] : kUnset));
      }
    }
    std::string text;
    const std::string ending = (stop_columns_ ? stop_columns_->fields(point_) : "") + '\n';
    for (const std::string& line : lines) text.append(line).append(ending);
    return text;
  }

 private:
  /// An observable at some times, by replica and then by time.
  [[nodiscard]] std::vector<double> columns(const std::string& name, std::size_t first,
                                            std::size_t times) const {
    constexpr std::size_t kValuesPerRead = std::size_t{1} << 16;
    const std::size_t row = layout_.protocol.alpha.size();
    if (times == row || times >= kShortestRead) return results_.values(name, point_, first, times);
    const std::size_t replicas = statuses_.size();
    const std::size_t batch = std::max<std::size_t>(kValuesPerRead / row, 1);
    std::vector<double> picked(replicas * times);
    for (std::size_t start = 0; start < replicas; start += batch) {
      const std::size_t count = std::min(batch, replicas - start);
      const std::vector<double> rows = results_.values(name, point_, 0, row, start, count);
      for (std::size_t i = 0; i < count; ++i) {
        std::copy_n(&rows[i * row + first], times, &picked[(start + i) * times]);
      }
    }
    return picked;
  }

  [[nodiscard]] std::vector<std::string> beginnings(std::size_t first, std::size_t times) const {
    const std::size_t reached = times_of(layout_.protocol, layout_.requests[point_]);
    const auto q = counts_.diverged > 0 ? columns("q", first, times) : std::vector<double>();
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < times; ++i) {
      std::size_t diverged = 0;  // by this time
      for (std::size_t replica = 0; !q.empty() && replica < statuses_.size(); ++replica) {
        const bool gone = first + i >= reached || std::isinf(q[replica * times + i]);
        if (statuses_[replica] == Status::diverged && gone) ++diverged;
      }
      lines.push_back(fmt::format("{}{},{},{},{}", key_fields_,
                                  csv_number(layout_.protocol.alpha[first + i]), steps_[first + i],
                                  diverged, counts_.failed));
      if (stop_columns_) lines.back() += stop_fields(steps_[first + i], diverged);
    }
    return lines;
  }

  /// ",n_stopped,mean_over". A run still has values at the very step at which it stops.
  [[nodiscard]] std::string stop_fields(std::int64_t step, std::size_t diverged) const {
    const double size = layout_.requests[point_].point.number("N");
    const auto step_of = [&](double time) { return std::llround(time * size); };
    const bool lacks_some =
        diverged > 0 || (!stop_times_.empty() && step_of(stop_times_[0]) < step);
    return fmt::format(
        ",{},{}", std::ranges::upper_bound(stop_times_, step, {}, step_of) - stop_times_.begin(),
        lacks_some ? "remaining" : "all");
  }

  /// ",n,mean,sem,var,median" on each line.
  void add_statistics(const std::string& name, std::size_t first, std::vector<std::string>& lines) {
    const auto values = columns(name, first, lines.size());
    std::vector<double> sample;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      sample.clear();
      bool is_fair = true;
      for (std::size_t replica = 0; replica < statuses_.size(); ++replica) {
        const double value = values[replica * lines.size() + i];
        const Status status = statuses_[replica];
        if (status != Status::done && status != Status::diverged) continue;
        if (std::isfinite(value)) {
          sample.push_back(value);
        } else if (status == Status::diverged || std::isfinite(stops_[replica])) {
          is_fair = false;
        }
      }
      const SampleStatistics found(is_fair ? sample : std::span<double>());
      withheld_.means += !is_fair && !sample.empty() ? 1 : 0;
      withheld_.errors += found.has_heavy_tail ? 1 : 0;
      lines[i] += fmt::format(",{},{},{},{},{}", sample.size(), csv_number(found.mean),
                              csv_number(found.error), csv_number(found.variance),
                              csv_number(found.median));
    }
  }

  const ResultsReader& results_;
  const Layout& layout_;
  Names keys_;
  Names observables_;
  Names predictions_;
  std::optional<StopColumns> stop_columns_;
  Withheld withheld_;

  std::size_t point_ = 0;
  std::vector<Status> statuses_;
  Counts counts_;
  bool has_theory_ = false;
  std::vector<std::int64_t> steps_;
  std::vector<double> stops_;  ///< by replica
  std::vector<double> stop_times_;
  std::string key_fields_;
};

}  // namespace

Withheld write_summary(const ResultsReader& results,
                       const std::function<void(std::string_view)>& print,
                       std::size_t values_at_once, const std::map<Point, Point>& written) {
  const Layout& layout = results.layout();
  const std::size_t times = layout.protocol.alpha.size();
  Summary summary(results, written);
  print(summary.heading());
  for (std::size_t point = 0; point < layout.requests.size(); ++point) {
    summary.turn_to(point);
    const std::size_t stride =
        times_at_once(times, layout.requests[point].replicas, values_at_once);
    for (std::size_t first = 0; first < times; first += stride) {
      print(summary.rows(first, std::min(stride, times - first)));
    }
  }
  return summary.withheld();
}

}  // namespace learnsweep::cli
