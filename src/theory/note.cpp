#include "theory/note.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include <fmt/format.h>

#include "text/phrases.hpp"

namespace learnsweep {
namespace {

constexpr std::size_t kLongestNote = 256;

std::string_view cause_of_end(const CheckedFlow& flow) {
  switch (flow.end) {
    case OdeEnd::none:
      return "it is unstable, and rounding or solver error would decide its course";
    case OdeEnd::blown_up:
      return "it blows up";
    case OdeEnd::exhausted:
      if (flow.is_out_of_time) return "following it further would take too long";
      return "it is too stiff or too rough for the solver's limit of steps";
    case OdeEnd::undefined:
      if (!flow.why_undefined.empty()) return flow.why_undefined;
      return flow.vanished ? "the order parameters become too small to follow"
                           : "its drift is not a number beyond";
    case OdeEnd::stalled:
      break;
  }
  return "the solver stalls, since no step is short enough";
}

std::string_view cause_of_end(VariancesEnd end) {
  if (end == VariancesEnd::too_large) return "they grow too large to follow";
  return end == VariancesEnd::unknown_source ? "their average over an example does not converge"
                                             : "the flow is beyond their resolution";
}

/// The power of ten at or above an estimate, which is no better than that.
std::string rounded_up(double error) {
  return fmt::format("1e{}", std::ceil(std::log10(error)));
}

std::string on_shortfall(const Shortfall& shortfall, std::string_view fault) {
  if (shortfall.names.empty()) return "";
  return fmt::format("From alpha = {:.4g}, {} {} {}.", shortfall.since,
                     listed(shortfall.names, "and"), shortfall.names.size() > 1 ? "are" : "is",
                     fault);
}

}  // namespace

std::string on_end(const CheckedFlow& flow, std::span<const double> times) {
  if (flow.samples.size() >= times.size()) return "";
  return fmt::format("The flow ends at alpha = {:.4g}: {}.", flow.end_time, cause_of_end(flow));
}

std::string on_variances(const CheckedFlow& flow, std::span<const double> times) {
  if (times.empty() || times.back() <= flow.variances_end_time) return "";
  return fmt::format("The variances end at alpha = {:.4g}: {}.", flow.variances_end_time,
                     cause_of_end(flow.variances_end));
}

std::string on_withheld_times(std::span<const double> times, std::string_view subject) {
  if (times.empty()) return "";
  return fmt::format("{} withheld {}: runs of this N differ by over 1%.", subject,
                     times.size() == 1 ? fmt::format("at alpha = {:.4g}", times[0])
                                       : fmt::format("at times from alpha = {:.4g} to {:.4g}",
                                                     times.front(), times.back()));
}

std::string flow_note(std::vector<std::string> sentences, const Accuracy& accuracy) {
  sentences.insert(
      sentences.end(),
      {accuracy.first_gap,
       on_shortfall(accuracy.lost, "NaN wherever lost to rounding or solver error"),
       on_shortfall(accuracy.scattered, "NaN wherever runs scatter too widely to have it as mean"),
       on_shortfall(accuracy.inexact, "good only to about " + rounded_up(accuracy.inexact.error)),
       on_shortfall(accuracy.small_eg,
                    "resolved only to about " + rounded_up(accuracy.small_eg.error)),
       accuracy.has_rough_variances ? "The variances are good only to about 1%." : ""});
  std::string note;
  for (const std::string& sentence : sentences) {
    if (note.empty()) {
      note = sentence;
    } else if (note.find(sentence) == std::string::npos &&
               note.size() + 1 + sentence.size() <= kLongestNote) {
      note += ' ' + sentence;
    }
  }
  return note;
}

std::string note_on_gaps(const Setup& setup, const Columns& columns) {
  // An asymptote in 1/t has no value at t = 0.
  const auto skipped = static_cast<std::size_t>(std::ranges::count(setup.steps, 0));
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const auto values = std::span(columns[i]).subspan(skipped * setup.predictions[i].size());
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
      names.push_back(setup.predictions[i].name);
  }
  return names.empty() ? "" : fmt::format("The model gives no value for {}.", listed(names));
}

}  // namespace learnsweep
