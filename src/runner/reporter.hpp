#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace learnsweep::runner {

struct Progress {
  double fraction = 0;  ///< of this run's estimated work
  std::uint64_t finished = 0;
  std::uint64_t trajectories = 0;
  std::uint64_t finished_theories = 0;
  std::uint64_t theories = 0;
  std::optional<double> seconds_left;
  std::string_view items = "trajectories";  ///< what `finished` and `trajectories` count
};

/// One line of at most `width` characters; with no bar if `width` is 0.
std::string progress_line(const Progress& progress, int width);

/// Rank 0's voice on standard error: a bar on a terminal, and occasional lines in a log. Any
/// thread may use it.
class Reporter {
 public:
  /// `quiet` leaves only warnings and errors.
  Reporter(bool quiet, bool under_launcher);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;
  /// Erases the bar.
  ~Reporter();

  void note(std::string_view text);
  /// A warning is not repeated.
  void warn(const std::string& text);
  /// A warning of an event, which may happen again.
  void alert(std::string_view text);
  void error(std::string_view text);
  /// Call it often: it shows only as much as a person wants to read.
  void show(const Progress& progress);

 private:
  void print(std::string_view level, std::string_view text);

  bool quiet_;
  int terminal_width_;  ///< 0 in a log
  std::mutex mutex_;
  std::set<std::string> warned_;
  bool bar_shown_ = false;
  double started_;
  double next_show_;
};

}  // namespace learnsweep::runner
