#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "learnsweep/models/errors.hpp"
#include "learnsweep/models/keys.hpp"
#include "learnsweep/models/process.hpp"
#include "learnsweep/models/quantities.hpp"

namespace learnsweep {

class Likelihood;

struct TaskEntry {
  enum class Error : std::uint8_t { angle, squared_distance, error_rate };

  std::string name;
  std::string summary;
  /// What learners match on: "classification", "regression", or a kind of the task's own.
  std::string kind;
  /// For a task that takes no learner, such as the walk.
  std::function<std::unique_ptr<Process>(Keys&)> build;
  /// What `eg` measures. An angle stays meaningful however long the weights grow.
  Error error = Error::angle;
  bool has_teacher = true;
  /// Further kinds, whose built-in learners and rules serve it too.
  std::vector<std::string> borrowed_kinds;
  /// Keys that the user does not set, since they follow from a file. `find_keys` gives them, for a
  /// sweep file in `folder`, or throws a Refusal.
  std::vector<std::string> found_keys;
  std::function<Point(const KeySource&, const std::filesystem::path& folder)> find_keys;
  /// If set, it says which one of the borrowed kinds a point is of.
  std::function<std::string(Keys&)> kind_of;
};

/// A learner on some kinds of task. One name may have several entries, for different kinds.
struct LearnerEntry {
  enum class Method : std::uint8_t { online, bayesian, offline };

  std::string name;
  std::string summary;
  std::vector<std::string> task_kinds;
  /// Reads its keys, and throws a Refusal for values that it cannot serve.
  std::function<std::unique_ptr<Process>(Keys&)> build;
  /// The analysis compares on-line learners with off-line ones, and draws the best curves beside
  /// Bayesian and off-line ones.
  Method method = Method::online;
};

struct InputEntry {
  std::string name;
  std::string summary;
  std::function<std::unique_ptr<InputLaw>(Keys&)> build;
};

/// A distribution P(y|h) of the label given one field. It serves as a `task` and as a `model`.
/// For a parameter beside `noise` and `flip`, add an entry for each of its values.
struct LikelihoodEntry {
  std::string name;
  std::string summary;
  bool classifies = true;  ///< y is ±1, and `flip` applies; otherwise y is real
  std::function<std::unique_ptr<Likelihood>(double noise, double flip)> build;
  /// Whether a learner that averages over its posterior can use it without noise.
  bool has_noise_free_limit = false;
};

/// A change to the numbers of some points.
struct Revision {
  struct Subject {
    const Point& point;
    bool has_means;  ///< whether a measure or a condition has a mean(…)
  };

  std::function<bool(const Subject&)> touches;
  /// What was wrong with the old numbers, which are then never mixed with new ones. Empty if they
  /// are still valid samples.
  std::string fault;
};

/// A revision with a fault counts as so many others.
inline constexpr int kCorrection = 100;

/// A resolved point with its process.
struct Model {
  Point point;
  Engine engine = Engine::full;
  std::shared_ptr<const Process> process;
};

/// Everything that a sweep file can name. The layers above learn of models only from here.
///
/// Each name is used once, though learners for different kinds of task may share one. Keys and
/// quantities must also differ from each other, since both become datasets. A key cannot be
/// `replicas`, `precision`, `max_replicas` or `alpha_max`, which a sweep uses itself.
class Catalog {
 public:
  /// Holds the keys and quantities that all models share, and no model.
  Catalog();

  /// Adding a task, learner, input law or likelihood also adds it to the choices of its key.
  /// They throw std::logic_error for a name that is taken.
  void add(TaskEntry task);
  void add(LearnerEntry learner);
  void add(InputEntry law);
  void add(LikelihoodEntry likelihood);
  void add(KeySpec key);
  void add(QuantitySpec quantity);
  /// Notes a change that altered the bits of some trajectories. It raises the revision of the
  /// points that have all these values, such as {{"learner", "bayes"}, {"engine", "full"}}.
  void revise(Point touched);
  /// Likewise, of any set of points.
  void add(Revision revision) { revisions_.push_back(std::move(revision)); }

  [[nodiscard]] const std::vector<TaskEntry>& tasks() const { return tasks_; }
  [[nodiscard]] const std::vector<LearnerEntry>& learners() const { return learners_; }
  [[nodiscard]] const std::vector<InputEntry>& input_laws() const { return input_laws_; }
  [[nodiscard]] const std::vector<LikelihoodEntry>& likelihoods() const { return likelihoods_; }
  [[nodiscard]] const std::vector<KeySpec>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<QuantitySpec>& quantities() const { return quantities_; }

  /// These return null if there is no such thing. Names must match exactly.
  [[nodiscard]] const KeySpec* find_key(std::string_view name) const;
  [[nodiscard]] const QuantitySpec* find_quantity(std::string_view name) const;
  [[nodiscard]] const LikelihoodEntry* find_likelihood(std::string_view name) const;
  [[nodiscard]] const LearnerEntry* find_learner(std::string_view name,
                                                 const TaskEntry& task) const;

  /// Builds the model that `keys` describe, or throws a Refusal. It asks `keys` for just the keys
  /// that the model uses. `record` lists the sweep's extra observables, which can decide the
  /// engine. Building from a resolved point gives that point again.
  [[nodiscard]] Model build(const KeySource& keys, std::span<const std::string> record = {}) const;

  /// The point that `build` gives, with the keys that the catalogue does not know left as they are.
  [[nodiscard]] Point resolved(const Point& point, std::span<const std::string> record) const;

  /// The quantities that `process` provides and `record` allows, in the catalogue's order.
  [[nodiscard]] std::vector<Quantity> quantities_of(const Process& process,
                                                    std::span<const std::string> record) const;

  /// How many revisions touch a resolved point.
  [[nodiscard]] int revisions_of(const Point& point, bool has_means = false) const;
  /// What is wrong with its results of an earlier revision; empty if nothing is.
  [[nodiscard]] std::string fault_of(const Point& point, bool has_means, int revision) const;

 private:
  /// Adds `name` to what the key accepts.
  void add_choice(std::string_view key, const std::string& name);
  void require_free_dataset(const std::string& name) const;

  std::vector<TaskEntry> tasks_;
  std::vector<LearnerEntry> learners_;
  std::vector<InputEntry> input_laws_;
  std::vector<LikelihoodEntry> likelihoods_;
  std::vector<KeySpec> keys_;
  std::vector<QuantitySpec> quantities_;
  std::vector<Revision> revisions_;
};

/// A catalogue of all the models that come with learnsweep.
Catalog standard_catalog();

}  // namespace learnsweep
