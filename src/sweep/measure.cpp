#include "sweep/measure.hpp"

#include <fmt/format.h>

#include "models/measure/measures.hpp"
#include "text/phrases.hpp"
#include "text/spelling.hpp"

namespace learnsweep::sweep_file {

std::map<std::string, std::string> read_measure(const Entry& measure, const Vocabulary& vocabulary,
                                                ValueReader& reader, Faults& faults) {
  if (measure.value->kind != Node::Kind::mapping || measure.value->entries.size() > kMaxMeasures) {
    faults.add(
        {measure.place, "measure",
         fmt::format("a mapping from at most {} names to formulas is needed here", kMaxMeasures),
         "Indent lines such as \"margin: mean(y*h)\" under it."});
    return {};
  }
  KeySpec key{.kind = KeySpec::Kind::formula, .variables = measure_variables(vocabulary.catalog())};
  std::map<std::string, std::string> formulas;
  for (const Entry& entry : measure.value->entries) {
    key.name = "measure." + shown_key(entry.key);
    const std::optional<Value> text = reader.one(key, entry);
    if (!formula::is_identifier(entry.key)) {
      faults.add({entry.place, key.name, "this cannot be the name of a dataset",
                  fmt::format("Use up to {} letters, digits and \"_\", with a letter first.",
                              formula::kMaxNameLength)});
    } else if (folded(entry.key).starts_with("var_")) {
      faults.add({entry.place, key.name, "its theory would take the name of a predicted variance",
                  "Choose a name that does not begin with \"var_\"."});
    } else if (vocabulary.is_dataset(entry.key)) {
      faults.add({entry.place, key.name, "the results already have a dataset of this name",
                  "Choose another name."});
    } else if (text) {
      formulas[entry.key] = to_text(*text);
    }
  }
  return formulas;
}

std::vector<std::string> try_measure(const Catalog& catalog, const Entry& measure,
                                     const Protocol& protocol, std::span<const Request> requests,
                                     Faults& faults) {
  struct Lack {
    formula::Mistake mistake;
    const Point* example;
    std::size_t points = 0;
  };
  std::map<std::string, Lack> lacks;
  for (const Request& request : requests) {
    const Model model = catalog.build(request.point, protocol.record);
    const Measures measures(catalog, *model.process, request.point, protocol.measure);
    for (const auto& [name, mistake] : measures.mistakes())
      ++lacks.try_emplace(name, Lack{mistake, &request.point}).first->second.points;
  }
  std::vector<std::string> warnings;
  for (const auto& [name, lack] : lacks) {
    if (lack.points == requests.size()) {
      faults.add({measure.value->find(name)->place, "measure." + name, lack.mistake.what(),
                  lack.mistake.shown_in(protocol.measure.at(name))});
    }
    warnings.push_back(fmt::format("measure.{} will be NaN for {} of {}, as at {}: {}.", name,
                                   lack.points, counted(requests.size(), "point"),
                                   lack.example->describe(), lack.mistake.what()));
  }
  return warnings;
}

}  // namespace learnsweep::sweep_file
