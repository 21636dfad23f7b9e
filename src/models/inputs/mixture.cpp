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
    return fmt::format("mixture {} {}", clusters_.size(), clusters_[0].shift);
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

}  // namespace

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
  task.inputs = with_pool(keys, std::make_unique<ClusterInputs>(task.clusters));
  return task;
}

std::vector<Cluster> ClusterTask::with_flips() const {
  std::vector<Cluster> shown;
  for (const auto& [teacher, shift, label, weight] : clusters) {
    shown.push_back({teacher, shift, label, (1 - flip) * weight});
    if (flip > 0) shown.push_back({teacher, shift, -label, flip * weight});
  }
  return shown;
}

void ClusterTask::labels(std::size_t lanes, const double* const* fields, const double* uniform,
                         const double* flipping, double* labels) const {
  for_each_pack(lanes, [&](std::size_t i) {
    const Pack first = signal * load(fields[0] + i);
    Pack odds_against;
    if (teachers() == 1) {
      odds_against = clamped_exp(-2.0 * first);
    } else {
      const Pack a = abs(first);
      const Pack b = abs(signal * load(fields[1] + i));
      odds_against =
          clamped_exp(b - a) * (1.0 + clamped_exp(-2.0 * b)) / (1.0 + clamped_exp(-2.0 * a));
    }
    const Pack label =
        select(load(uniform + i) * (1.0 + odds_against) < Pack(1.0), Pack(1.0), Pack(-1.0));
    store(labels + i, flip > 0 ? select(load(flipping + i) < Pack(flip), -label, label) : label);
  });
}

void add_mixture_task(Catalog& catalog) {
  catalog.add(
      KeySpec{.name = "centres",
              .meaning = "a mixture's clusters: +-B with labels +-1, or +-B1 against +-B2",
              .kind = KeySpec::Kind::choice,
              .fallback = "pair",
              .choices = {"pair", "xor"},
              .roles = KeyRoles{.examples = true, .difficulty = true, .self_explaining = true}});
  catalog.add(
      TaskEntry{.name = "mixture",
                .summary = "normal clusters at a distance signal from 0, each with its label",
                .kind = "mixture",
                .error = TaskEntry::Error::error_rate,
                .borrowed_kinds = {"classification"}});
}

}  // namespace learnsweep
