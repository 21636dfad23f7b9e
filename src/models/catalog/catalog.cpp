#include "learnsweep/models/catalog.hpp"

#include <algorithm>
#include <array>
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

template <class Entry>
void erase_named(std::vector<Entry>& entries, std::string_view name) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.name == name; });
}

template <class Entry>
void add_named(std::vector<Entry>& entries, Entry entry) {
  if (find_named(entries, entry.name) != nullptr) {
    throw std::logic_error(fmt::format("the catalogue already has a \"{}\"", entry.name));
  }
  entries.push_back(std::move(entry));
}

bool lists(std::span<const std::string> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void add_choice(std::vector<std::string>& choices, const std::string& choice) {
  if (!lists(choices, choice)) choices.push_back(choice);
}

/// Makes an entry read keys as its author meant them, whoever calls it.
template <class Entry>
Entry scoped(Entry entry, Origin origin) {
  if (!entry.build) return entry;
  entry.build = [origin, build = std::move(entry.build)](Keys& keys) {
    const Keys::Scope scope(keys, origin);
    return build(keys);
  };
  return entry;
}

std::unique_ptr<Process> build_process(const Catalog& catalog, Keys& keys) {
  const TaskEntry& task = *find_named(catalog.tasks(), keys.choice("task"));
  if (task.build) return task.build(keys);

  const std::string name = keys.choice("learner");
  TaskEntry here{.kind = task.kind, .borrowed_kinds = task.borrowed_kinds};
  if (task.kind_of) here.borrowed_kinds = {task.kind_of(keys)};
  if (const LearnerEntry* learner = catalog.find_learner(name, here)) {
    std::unique_ptr<Process> process = learner->build(keys);
    if (process->is_built_in() || lists(learner->task_kinds, task.kind)) return process;
  }
  std::vector<std::string> fitting;
  for (const LearnerEntry& learner : catalog.learners()) {
    if (learner.name != name && catalog.find_learner(learner.name, here) != nullptr)
      add_choice(fitting, learner.name);
  }
  throw Refusal("learner",
                fmt::format("{} does not fit the task {}{}", name, task.name,
                            task.kind_of ? ", which here is a " + here.borrowed_kinds[0] : ""),
                fmt::format("Use one of {}.", fmt::join(fitting, ", ")));
}

/// Any model can stop on a condition. The keys that it names become part of the point.
void read_condition(Keys& keys) {
  const Keys::Scope scope(keys, Origin::built_in);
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
  if (std::string reason = process.why_irreducible(); !reason.empty()) return reason;
  if (!inputs.shells().empty()) {
    if (!process.follows_shells()) return "with shells it serves only learners with a rate";
  } else if (!inputs.reducible()) {
    return inputs.has_variances()
               ? "the inputs are not invariant under rotations, and have no shells"
               : "the inputs are not invariant under rotations";
  }
  for (const QuantitySpec& spec : catalog.quantities()) {
    if (spec.needs_full_engine && lists(record, spec.record) &&
        catalog.provides(process, spec.name)) {
      return fmt::format("recording {} needs the vectors themselves", spec.record);
    }
  }
  return "";
}

}  // namespace

void Catalog::add_built_in(const std::function<void(Catalog&)>& additions) {
  const Origin outer = std::exchange(origin_, Origin::built_in);
  additions(*this);
  origin_ = outer;
}

bool Catalog::claim(const Title& title) {
  if (origin_ == Origin::built_in) {
    built_in_.insert(title);
    return false;
  }
  return built_in_.erase(title) > 0 && taken_.insert(title).second;
}

bool Catalog::claim_dataset(const std::string& name) {
  constexpr std::array<std::string_view, 5> kReserved{"task", "learner", "N", "engine", "q"};
  if (std::ranges::count(kReserved, name) > 0 || !claim({"dataset", name})) return false;
  if (const KeySpec* key = find_key(name)) displaced_keys_.push_back(*key);
  erase_named(keys_, name);
  erase_named(quantities_, name);
  return true;
}

std::vector<std::string>& Catalog::choices_of(std::string_view key) {
  auto& keys = find_named(displaced_keys_, key) != nullptr ? displaced_keys_ : keys_;
  return std::ranges::find(keys, key, &KeySpec::name)->choices;
}

bool Catalog::is_taken_choice(std::string_view key, std::string_view name) const {
  return taken_.contains(Title(key == "model" ? "task" : key, name));
}

bool Catalog::is_taken_quantity(std::string_view name) const {
  // The built-in theory of an observable says nothing about its namesake.
  return !taken_.empty() &&
         std::ranges::any_of(std::array{"", "theory_", "theory_var_"},
                             [&](std::string_view prefix) {
                               return name.starts_with(prefix) &&
                                      taken_.contains(Title("dataset", name.substr(prefix.size())));
                             });
}

void Catalog::add(TaskEntry task) {
  if (claim({"task", task.name})) {
    erase_named(tasks_, task.name);
    erase_named(likelihoods_, task.name);
    std::erase(choices_of("model"), task.name);
  }
  add_choice(choices_of("task"), task.name);
  add_named(tasks_, scoped(std::move(task), origin_));
}

void Catalog::add(LearnerEntry learner) {
  bool known = origin_ == Origin::built_in;
  for (const std::string& kind : learner.task_kinds) {
    if (claim({"learner for " + kind, learner.name})) {
      known = true;
      std::erase_if(learners_, [&](const LearnerEntry& old) {
        return old.name == learner.name && old.task_kinds == std::vector{kind};
      });
      for (LearnerEntry& old : learners_) {
        if (old.name == learner.name) std::erase(old.task_kinds, kind);
      }
    }
    if (find_learner(learner.name, {.kind = kind}) != nullptr) {
      throw std::logic_error(
          fmt::format("the catalogue already has a \"{}\" for {}", learner.name, kind));
    }
  }
  // Of what declares nothing, the analysis assumes what the name meant in the first release.
  if (known && !learner.method) learner.method = LearnerEntry::Method::online;
  add_choice(choices_of("learner"), learner.name);
  learners_.push_back(scoped(std::move(learner), origin_));
}

void Catalog::add(InputEntry law) {
  if (claim({"inputs", law.name})) erase_named(input_laws_, law.name);
  add_choice(choices_of("inputs"), law.name);
  add_named(input_laws_, scoped(std::move(law), origin_));
}

void Catalog::add(LikelihoodEntry likelihood) {
  using enum TaskEntry::Error;
  add(TaskEntry{.name = likelihood.name,
                .summary = likelihood.summary,
                .kind = likelihood.classifies ? "classification" : "regression",
                .error = likelihood.classifies ? angle : squared_distance});
  add_choice(choices_of("model"), likelihood.name);
  add_named(likelihoods_, std::move(likelihood));
}

void Catalog::add(KeySpec key) {
  if ((claim_dataset(key.name) || origin_ == Origin::built_in) && !key.roles)
    key.roles = KeyRoles{};
  add_named(keys_, std::move(key));
}

void Catalog::add(QuantitySpec quantity) {
  if (claim_dataset(quantity.name) && !quantity.roles) quantity.roles = QuantityRoles{};
  const auto until = std::ranges::find(keys_, "until", &KeySpec::name);
  if (until != keys_.end() && !taken_.contains({"dataset", "until"}) &&
      quantity.scope == QuantitySpec::Scope::history && quantity.axes.empty())
    add_choice(until->variables, quantity.name);
  add_named(quantities_, std::move(quantity));
}

void Catalog::revise(Point touched) {
  revise([touched = std::move(touched)](const Point& point) {
    return std::ranges::all_of(touched.values(), [&](const auto& entry) {
      const Value* value = point.find(entry.first);
      return value != nullptr && *value == entry.second;
    });
  });
}

int Catalog::revisions_of(const Point& point, bool has_means) const {
  const Point built_in = taken_.empty() ? point : built_in_part(point);
  int count = 0;
  for (const auto& [touches, fault] : revisions_) {
    if (touches({point, built_in, has_means})) count += fault.empty() ? 1 : kCorrection;
  }
  return count;
}

std::string Catalog::fault_of(const Point& point, bool has_means, int revision) const {
  const Point built_in = taken_.empty() ? point : built_in_part(point);
  int known = revision / kCorrection;
  for (const auto& [touches, fault] : revisions_) {
    if (!fault.empty() && touches({point, built_in, has_means}) && known-- == 0) return fault;
  }
  return "";
}

Point Catalog::built_in_part(const Point& point) const {
  const Value* name = point.find("task");
  const TaskEntry* task = name == nullptr ? nullptr : find_named(tasks_, to_text(*name));
  Point part;
  for (const auto& [key, value] : point.entries()) {
    const std::string sort =
        key == "learner" && task != nullptr ? "learner for " + task->kind : key;
    if (!taken_.contains({"dataset", key}) && !is_taken_choice(sort, to_text(value))) {
      part.set(key, value);
    }
  }
  return part;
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

bool Catalog::provides(const Process& process, std::string_view quantity) const {
  return process.provides(quantity) && !(process.is_built_in() && is_taken_quantity(quantity));
}

std::vector<Quantity> Catalog::quantities_of(const Process& process,
                                             std::span<const std::string> record) const {
  std::vector<Quantity> provided;
  for (const QuantitySpec& spec : quantities_) {
    if ((!spec.record.empty() && !lists(record, spec.record)) || !provides(process, spec.name)) {
      continue;
    }
    Quantity& quantity =
        provided.emplace_back(Quantity{spec.name, spec.scope, {}, is_taken_quantity(spec.name)});
    for (const std::string& axis : spec.axes) quantity.extents.push_back(process.extent(axis));
  }
  return provided;
}

}  // namespace learnsweep
