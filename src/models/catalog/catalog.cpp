#include "learnsweep/models/catalog.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "formula/syntax.hpp"

namespace learnsweep {
namespace {

template <class Entry>
const Entry* find_named(const std::vector<Entry>& entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  return found == entries.end() ? nullptr : &*found;
}

[[noreturn]] void refuse_taken_name(std::string_view what, std::string_view name) {
  throw std::logic_error(fmt::format(
      "the catalogue already has {} \"{}\". Give yours another name, in the program and in its "
      "sweep files. `learnsweep models` lists the names that are built in.",
      what, name));
}

bool lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (!lists(names, name)) names.push_back(name);
}

std::unique_ptr<Process> build_process(const Catalog& catalog, Keys& keys) {
  const TaskEntry& task = *find_named(catalog.tasks(), keys.choice("task"));
  if (task.build) return task.build(keys);

  const std::string name = keys.choice("learner");
  TaskEntry here{.kind = task.kind, .borrowed_kinds = task.borrowed_kinds};
  if (task.kind_of) here.borrowed_kinds = {task.kind_of(keys)};
  if (const LearnerEntry* learner = catalog.find_learner(name, here)) {
    std::unique_ptr<Process> process = learner->build(keys);
    if (process->serves_borrowed_kinds() || lists(learner->task_kinds, task.kind)) return process;
  }
  std::vector<std::string> fitting;
  for (const LearnerEntry& learner : catalog.learners()) {
    if (learner.name != name && catalog.find_learner(learner.name, here) != nullptr)
      add_once(fitting, learner.name);
  }
  throw Refusal("learner",
                fmt::format("{} does not fit the task {}{}", name, task.name,
                            task.kind_of ? ", which here is a " + here.borrowed_kinds[0] : ""),
                fmt::format("Use one of {}.", fmt::join(fitting, ", ")));
}

/// Any model can stop on a condition. The keys that it names become part of the point.
void read_condition(Keys& keys) {
  if (!keys.is_set("until")) return;
  keys.optional_number("until_every");
  const std::string text = keys.choice("until");
  try {
    const formula::Formula parsed = formula::parse(text);
    for (const formula::Syntax* name : parsed.free_names()) keys.named(name->text);
  } catch (const formula::Mistake& mistake) {
    throw Refusal("until", mistake.what(), mistake.shown_in(text));
  }
}

/// Empty if the reduced engine can serve the point.
std::string why_full(const Catalog& catalog, const Process& process,
                     std::span<const std::string> record) {
  const InputLaw& inputs = process.inputs();
  if (inputs.reuse() != nullptr) return "its examples are stored, and come again";
  if (inputs.features() != nullptr)
    return "the features of a replica have a covariance of their own";
  if (std::string reason = process.why_irreducible(); !reason.empty()) return reason;
  if (!inputs.shells().empty()) {
    if (!process.follows_shells()) return "with shells it serves only learners with a rate";
  } else if (!inputs.reducible()) {
    return inputs.has_variances()
               ? "the inputs are not invariant under rotations, and have no shells"
               : "the inputs are not invariant under rotations";
  }
  for (const QuantitySpec& spec : catalog.quantities()) {
    if (spec.needs_full_engine && lists(record, spec.record) && process.provides(spec.name)) {
      return fmt::format("recording {} needs the vectors themselves", spec.record);
    }
  }
  return "";
}

}  // namespace

void Catalog::add_choice(std::string_view key, const std::string& name) {
  add_once(std::ranges::find(keys_, key, &KeySpec::name)->choices, name);
}

void Catalog::require_free_dataset(const std::string& name) const {
  if (find_key(name) != nullptr) refuse_taken_name("a key", name);
  if (find_quantity(name) != nullptr) refuse_taken_name("an observable", name);
}

void Catalog::add(TaskEntry task) {
  if (find_named(tasks_, task.name) != nullptr) refuse_taken_name("a task", task.name);
  add_choice("task", task.name);
  tasks_.push_back(std::move(task));
}

void Catalog::add(LearnerEntry learner) {
  for (const std::string& kind : learner.task_kinds) {
    if (find_learner(learner.name, {.kind = kind}) != nullptr)
      refuse_taken_name(fmt::format("a {} learner", kind), learner.name);
  }
  add_choice("learner", learner.name);
  learners_.push_back(std::move(learner));
}

void Catalog::add(InputEntry law) {
  if (find_named(input_laws_, law.name) != nullptr) refuse_taken_name("an input law", law.name);
  add_choice("inputs", law.name);
  input_laws_.push_back(std::move(law));
}

void Catalog::add(LikelihoodEntry likelihood) {
  using enum TaskEntry::Error;
  if (lists(find_key("model")->choices, likelihood.name))
    refuse_taken_name("a model", likelihood.name);
  add(TaskEntry{.name = likelihood.name,
                .summary = likelihood.summary,
                .kind = likelihood.classifies ? "classification" : "regression",
                .error = likelihood.classifies ? angle : squared_distance});
  add_choice("model", likelihood.name);
  likelihoods_.push_back(std::move(likelihood));
}

void Catalog::add(KeySpec key) {
  require_free_dataset(key.name);
  for (const char* name : {"replicas", "precision", "max_replicas", "alpha_max"}) {
    if (key.name == name) refuse_taken_name("the sweep file's key", name);
  }
  if (!key.roles) key.roles = KeyRoles{};
  keys_.push_back(std::move(key));
}

void Catalog::add(QuantitySpec quantity) {
  require_free_dataset(quantity.name);
  const auto until = std::ranges::find(keys_, "until", &KeySpec::name);
  if (until != keys_.end() && quantity.scope == QuantitySpec::Scope::history &&
      quantity.axes.empty())
    add_once(until->variables, quantity.name);
  quantities_.push_back(std::move(quantity));
}

void Catalog::revise(Point touched) {
  add(Revision{[touched = std::move(touched)](const Revision::Subject& subject) {
    return std::ranges::all_of(touched.values(), [&](const auto& entry) {
      const Value* value = subject.point.find(entry.first);
      return value != nullptr && *value == entry.second;
    });
  }});
}

int Catalog::revisions_of(const Point& point, bool has_means) const {
  int count = 0;
  for (const auto& [touches, fault] : revisions_) {
    if (touches({point, has_means})) count += fault.empty() ? 1 : kCorrection;
  }
  return count;
}

std::string Catalog::fault_of(const Point& point, bool has_means, int revision) const {
  int known = revision / kCorrection;
  for (const auto& [touches, fault] : revisions_) {
    if (!fault.empty() && touches({point, has_means}) && known-- == 0) return fault;
  }
  return "";
}

const KeySpec* Catalog::find_key(std::string_view name) const {
  return find_named(keys_, name);
}

const QuantitySpec* Catalog::find_quantity(std::string_view name) const {
  return find_named(quantities_, name);
}

const LikelihoodEntry* Catalog::find_likelihood(std::string_view name) const {
  return find_named(likelihoods_, name);
}

const LearnerEntry* Catalog::find_learner(std::string_view name, const TaskEntry& task) const {
  const auto for_kind = [&](const std::string& kind) {
    return std::ranges::find_if(learners_, [&](const LearnerEntry& learner) {
      return learner.name == name && lists(learner.task_kinds, kind);
    });
  };
  auto found = for_kind(task.kind);
  for (const std::string& kind : task.borrowed_kinds) {
    if (found == learners_.end()) found = for_kind(kind);
  }
  return found == learners_.end() ? nullptr : &*found;
}

Model Catalog::build(const KeySource& keys, std::span<const std::string> record) const {
  Keys reader(*this, keys);
  std::unique_ptr<Process> process = build_process(*this, reader);
  process->read_last_keys(reader);
  read_condition(reader);
  Model model{.process = std::move(process)};
  const std::string wanted = reader.choice("engine");
  const std::string obstacle = why_full(*this, *model.process, record);
  if (wanted == "reduced" && !obstacle.empty()) {
    throw Refusal("engine", "the reduced engine cannot serve this point, because " + obstacle,
                  "Use engine: auto or engine: full.");
  }
  model.engine = wanted == "full" || !obstacle.empty() ? Engine::full : Engine::reduced;
  model.point = reader.used().with("engine", model.engine == Engine::full ? "full" : "reduced");
  return model;
}

Point Catalog::resolved(const Point& point, std::span<const std::string> record) const {
  Point result = build(point, record).point;
  for (const auto& [key, value] : point.entries()) {
    if (find_key(key) == nullptr) result.set(key, value);
  }
  return result;
}

std::vector<Quantity> Catalog::quantities_of(const Process& process,
                                             std::span<const std::string> record) const {
  std::vector<Quantity> provided;
  for (const QuantitySpec& spec : quantities_) {
    const bool is_asked = spec.record.empty() || lists(record, spec.record);
    if ((!is_asked && spec.unasked_extent == 0) || !process.provides(spec.name)) continue;
    Quantity quantity{spec.name, spec.scope};
    for (const std::string& axis : spec.axes) quantity.extents.push_back(process.extent(axis));
    if (is_asked || std::ranges::max(quantity.extents) <= spec.unasked_extent)
      provided.push_back(std::move(quantity));
  }
  return provided;
}

}  // namespace learnsweep
