#include "sweep/faults.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "learnsweep/models/errors.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::sweep_file {

Place Faults::add_option(std::string_view option, std::string_view argument) {
  const std::string shown = in_quotes(argument);
  options_.push_back(fmt::format("{} {}", option, shown.substr(1, shown.size() - 2)));
  return {.option = options_.size() - 1};
}

void Faults::add(Fault fault) {
  const auto name = [](const Fault& of) {
    return folded(of.problem.substr(0, of.problem.find(' ')));
  };
  for (auto& [kind, entry] : entries_) {
    // The model blames the key, and the formula may stand on a later line.
    const Fault& own = entry.fault;
    if (entry.is_wrong_name && own.key == fault.key && own.place.option == fault.place.option &&
        own.place.line >= fault.place.line && name(own) == name(fault)) {
      if (entry.models_remedy.empty())
        entry.models_remedy = fault.remedy.substr(0, fault.remedy.find('\n'));
      return;
    }
  }
  enter({std::move(fault)});
}

void Faults::add_wrong_name(Fault fault) {
  enter({.fault = std::move(fault), .is_wrong_name = true});
}

void Faults::enter(Entry entry) {
  const Fault& fault = entry.fault;
  if (entries_.size() == kMostKept) return;
  std::string wording = fault.problem;
  std::erase_if(wording, [](char c) { return (c >= '0' && c <= '9') || c == '.'; });
  // Padded, so that the map sorts by place.
  const std::string kind =
      fmt::format("{:9} {:9} {} {}", fault.place.option ? *fault.place.option + 1 : 0,
                  fault.place.line, fault.key, wording);
  if (const auto known = entries_.find(kind); known == entries_.end()) {
    entries_.emplace(kind, std::move(entry));
  } else if (known->second.fault.problem != fault.problem) {
    known->second.has_likes = true;
  }
}

std::string Faults::describe(const Place& place) const {
  if (place.option) return options_.at(*place.option);
  return place.line > 0 ? fmt::format("{}:{}", file_name_, place.line) : file_name_;
}

std::string Faults::report() const {
  constexpr std::size_t kMostShown = 50;
  const bool several = entries_.size() > 1;
  std::string text =
      several ? fmt::format("{}{} problems:", entries_.size() == kMostKept ? "at least " : "",
                            entries_.size())
              : "";
  std::size_t shown = 0;
  for (const auto& [kind, entry] : entries_) {
    if (shown++ == kMostShown) {
      return text + fmt::format("\n... and {} more", entries_.size() - kMostShown);
    }
    const Fault& fault = entry.fault;
    std::string remedy = fault.remedy;
    if (!entry.models_remedy.empty())
      remedy.insert(std::min(remedy.find('\n'), remedy.size()), " " + entry.models_remedy);
    text += fmt::format("{}{}: {}{}{}. {}", several ? "\n" : "", describe(fault.place),
                        fault.key.empty() ? "" : fault.key + ": ", fault.problem,
                        entry.has_likes ? " (and likewise for other values)" : "", remedy);
  }
  return text;
}

void Faults::throw_if_any() const {
  if (!empty()) throw InputError(report());
}

void Faults::stop(Fault fault) {
  add(std::move(fault));
  throw InputError(report());
}

}  // namespace learnsweep::sweep_file
