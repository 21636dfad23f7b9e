#include "models/inputs/mixture.hpp"

#include <fmt/format.h>

#include "learnsweep/numerics/vector_algebra.hpp"
#include "learnsweep/numerics/vector_math.hpp"
#include "models/inputs/entries.hpp"

namespace learnsweep {
namespace {

class ClusterInputs final : public InputLaw {
 public:
  explicit ClusterInputs(std::vector<Cluster> clusters) : clusters_(std::move(clusters)) {}

  [[nodiscard]] std::string identity() const override {
    return fmt::format("mixture {} {} {}", clusters_.size(), clusters_.back().teacher,
                       clusters_[0].shift);
  }
  [[nodiscard]] bool reducible() const override { return true; }
  [[nodiscard]] bool is_normal_across() const override { return true; }
  [[nodiscard]] bool needs_lane_uniform() const override { return true; }
  /// Within each cluster. The task averages over those itself.
  [[nodiscard]] Components components() const override { return {Components::Kind::normal}; }

  void draw(const World& world, VectorStream& stream, ScalarStream& shape,
            std::span<double> x) const override {
    InputLaw::draw(world, stream, shape, x);
    const Cluster& cluster = clusters_[shape.bits() % clusters_.size()];
    scale_and_add(1, x, cluster.shift, world.teachers[cluster.teacher]);
  }

  void reshape(LaneExample& example, double /*size*/, const Lanes& uniform) const override {
    double from = 0;
    for (const Cluster& cluster : clusters_) {
      double* const field = &example.along[cluster.teacher][0];
      for_each_pack(example.lanes, [&](std::size_t i) {
        const Pack pick = load(&uniform[i]);
        const auto is_it = pick >= Pack(from) && pick < Pack(from + cluster.weight);
        store(field + i, load(field + i) + select(is_it, Pack(cluster.shift), Pack(0.0)));
      });
      from += cluster.weight;
    }
  }

 private:
  std::vector<Cluster> clusters_;
};

template <class Field>
Pack sign_of_cluster(const ClusterTask& task, const Field& field, const Pack& uniform) {
  const Pack first = task.signal * field(0);
  Pack odds_against;
  if (task.teachers() == 1) {
    odds_against = clamped_exp(-2.0 * first);
  } else {
    const Pack a = abs(first);
    const Pack b = abs(task.signal * field(1));
    odds_against =
        clamped_exp(b - a) * (1.0 + clamped_exp(-2.0 * b)) / (1.0 + clamped_exp(-2.0 * a));
  }
  return select(uniform * (1.0 + odds_against) < Pack(1.0), Pack(1.0), Pack(-1.0));
}

/// The odds of the clusters are exp(signal·b_m).
template <class Field>
Pack class_of_cluster(const ClusterTask& task, const Field& field, const Pack& uniform) {
  Pack highest = task.signal * field(0);
  for (std::size_t m = 1; m < task.classes; ++m) highest = max(highest, task.signal * field(m));
  const auto odds = [&](std::size_t m) { return clamped_exp(task.signal * field(m) - highest); };
  Pack left(0.0);
  for (std::size_t m = 0; m < task.classes; ++m) left += odds(m);
  left *= uniform;
  Pack passed(0.0);
  for (std::size_t m = 0; m + 1 < task.classes; ++m) {
    left -= odds(m);
    passed += select(left > Pack(0.0), Pack(1.0), Pack(0.0));
  }
  return passed;
}

template <class Field>
Pack label_of_cluster(const ClusterTask& task, const Field& field, const Pack& uniform,
                      const Pack& flipping, double flip) {
  const Pack label = task.classes > 0 ? class_of_cluster(task, field, uniform)
                                      : sign_of_cluster(task, field, uniform);
  if (flip == 0) return label;
  if (task.classes == 0) return select(flipping < Pack(flip), -label, label);
  const Pack other = xsimd::floor(flipping / flip * static_cast<double>(task.classes - 1));
  const Pack last(static_cast<double>(task.classes - 1));
  return select(flipping < Pack(flip), min(select(other < label, other, other + 1.0), last), label);
}

}  // namespace

std::size_t read_class_count(Keys& keys) {
  const double classes = keys.number("M");
  if (classes < 2) throw Refusal("M", "there must be at least two classes", "Raise M.");
  return static_cast<std::size_t>(classes);
}

Expression given_fields(const Expression& of, std::size_t label,
                        std::span<const Cluster> clusters) {
  if (!of.depends_on(label)) return of;
  Expression result;
  formula::Graph& graph = result.graph;
  // All centres are equally far from 0, so this is a cluster's log-likelihood but for a constant.
  const auto exponent = [&](const Cluster& cluster) {
    return graph.scaled(cluster.shift, graph.variable(cluster.teacher));
  };
  formula::Id largest = exponent(clusters[0]);
  for (const Cluster& cluster : clusters.subspan(1))
    largest = graph.apply(formula::Op::max, largest, exponent(cluster));
  formula::Id sum = graph.constant(0);
  formula::Id total = sum;
  for (const Cluster& cluster : clusters) {
    const formula::Id weight = graph.scaled(
        cluster.weight, graph.apply(formula::Op::exp, graph.subtract(exponent(cluster), largest)));
    const formula::Id value = graph.copy(of.graph, of.root, [&](std::size_t n) {
      return n == label ? graph.constant(cluster.label) : graph.variable(n);
    });
    sum = graph.add(sum, graph.multiply(weight, value));
    total = graph.add(total, weight);
  }
  result.root = graph.divide(sum, total);
  return result;
}

ClusterTask ClusterTask::read(Keys& keys) {
  const double s = keys.number("signal");
  ClusterTask task{s, keys.number("flip"), {{0, s, 1, 0.5}, {0, -s, -1, 0.5}}};
  if (keys.choice("centres") == "xor")
    task.clusters = {{0, s, 1, 0.25}, {0, -s, 1, 0.25}, {1, s, -1, 0.25}, {1, -s, -1, 0.25}};
  if (keys.choice("centres") == "orthogonal") {
    task.classes = read_class_count(keys);
    task.clusters.clear();
    for (std::size_t m = 0; m < task.classes; ++m)
      task.clusters.push_back(
          {m, s, static_cast<double>(m), 1 / static_cast<double>(task.classes)});
  }
  task.inputs = with_pool(keys, std::make_unique<ClusterInputs>(task.clusters));
  return task;
}

std::vector<Cluster> ClusterTask::with_flips() const {
  std::vector<Cluster> shown;
  for (const auto& [teacher, shift, label, weight] : clusters) {
    shown.push_back({teacher, shift, label, (1 - flip) * weight});
    if (flip > 0 && classes == 0) shown.push_back({teacher, shift, -label, flip * weight});
    for (std::size_t c = 0; c < classes && flip > 0; ++c) {
      if (c == teacher) continue;
      shown.push_back({teacher, shift, static_cast<double>(c),
                       flip * weight / static_cast<double>(classes - 1)});
    }
  }
  return shown;
}

double ClusterTask::label(const Example& example) const {
  const auto field = [&](std::size_t m) { return Pack(example.teacher_fields[m]); };
  return label_of_cluster(*this, field, Pack(example.noise.uniform), Pack(example.noise.flip), flip)
      .get(0);
}

void ClusterTask::labels(const LaneExample& example, bool flips, Lanes& labels) const {
  for_each_pack(example.lanes, [&](std::size_t i) {
    const auto field = [&](std::size_t m) { return load(&example.along[m][i]); };
    store(&labels[i], label_of_cluster(*this, field, load(&example.uniform[i]),
                                       load(&example.flip[i]), flips ? flip : 0));
  });
}

void add_mixture_task(Catalog& catalog) {
  catalog.add(
      KeySpec{.name = "centres",
              .meaning = "a mixture's clusters: +-B with labels +-1, +-B1 against +-B2, or a class "
                         "at each of M teachers",
              .kind = KeySpec::Kind::choice,
              .fallback = "pair",
              .choices = {"pair", "xor", "orthogonal"},
              .roles = KeyRoles{.examples = true, .difficulty = true, .self_explaining = true}});
  catalog.add(TaskEntry{
      .name = "mixture",
      .summary = "normal clusters at a distance signal from 0, each with its label",
      .kind = "mixture",
      .error = TaskEntry::Error::error_rate,
      .borrowed_kinds = {"classification", kSeveralClasses},
      .kind_of = [](Keys& keys) -> std::string {
        return keys.is_set_to("centres", "orthogonal") ? kSeveralClasses : "classification";
      }});
}

}  // namespace learnsweep
