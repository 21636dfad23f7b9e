#include "runner/reporter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "os/process.hpp"
#include "runner/timing.hpp"
#include "text/phrases.hpp"

namespace learnsweep::runner {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr double kBarSeconds = 0.2;
constexpr double kFirstLogSeconds = 10;
constexpr double kLongestLogSeconds = 600;

void write_out(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

std::string progress_line(const Progress& progress, int width) {
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  std::string line = fmt::format("{:3}%, {} of {} {}", static_cast<int>(100 * fraction),
                                 progress.finished, progress.trajectories, progress.items);
  if (progress.finished_theories < progress.theories)
    line += fmt::format(", theory {} of {}", progress.finished_theories, progress.theories);
  if (progress.seconds_left) line += ", " + format_duration(*progress.seconds_left) + " left";
  if (width == 0) return line;
  // The bar's length does not depend on the text, so it stays still.
  if (const int cells = std::min(40, width - 64); cells >= 8) {
    std::string bar(static_cast<std::size_t>(cells * fraction), '#');
    bar.resize(static_cast<std::size_t>(cells), '.');
    line = "[" + bar + "] " + line;
  }
  return line.substr(0, static_cast<std::size_t>(width - 1));
}

Reporter::Reporter(bool quiet, bool under_launcher)
    : quiet_(quiet),
      terminal_width_(quiet ? 0 : terminal_width(under_launcher)),
      started_(now()),
      next_show_(started_ + (terminal_width_ > 0 ? 0 : kFirstLogSeconds)) {}

Reporter::~Reporter() {
  if (bar_shown_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

void Reporter::print(std::string_view level, std::string_view text) {
  write_out(fmt::format("{}learnsweep: {}{}{}", bar_shown_ ? kEraseLine : "", level, text,
                        text.ends_with('\n') ? "" : "\n"));
  bar_shown_ = false;
}

void Reporter::note(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (!quiet_) print("", text);
}

void Reporter::warn(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (warned_.insert(text).second) print("warning: ", text);
}

void Reporter::alert(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  print("warning: ", text);
}

void Reporter::error(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  print("error: ", text);
}

void Reporter::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  const double time = now();
  if (quiet_ || time < next_show_) return;
  const std::string line = progress_line(progress, terminal_width_);
  if (terminal_width_ > 0) {
    write_out(std::string(kEraseLine) + line);
    bar_shown_ = true;
    next_show_ = time + kBarSeconds;
  } else {
    print("", line);
    next_show_ = time + std::clamp((time - started_) / 2, kFirstLogSeconds, kLongestLogSeconds);
  }
}

}  // namespace learnsweep::runner
