// A network on the task `mixture`. Every average is a sum of Gaussian ones, one for each cluster.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "learnsweep/numerics/simd.hpp"
#include "models/inputs/mixture.hpp"
#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

class ClusterNetwork final : public Network {
 public:
  ClusterNetwork(Keys& keys, const ClusterTask& task)
      : Network(keys, read_parts(keys, task), 1), task_(task), shown_(task.with_flips()) {}

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return {.uniform = true, .flip = task_.flip > 0};
  }

  [[nodiscard]] double label(const Example& example) const override {
    const auto repeated = [](double value) {
      std::array<double, kPackSize> values;
      values.fill(value);
      return values;
    };
    const auto first = repeated(example.teacher_fields.front());
    const auto last = repeated(example.teacher_fields.back());
    std::array<double, kPackSize> labels;
    task_.labels(1, std::array{first.data(), last.data()}.data(),
                 repeated(example.noise.uniform).data(), repeated(example.noise.flip).data(),
                 labels.data());
    return labels[0];
  }

  void labels(const LaneExample& example, Lanes& labels) const override {
    const std::array<const double*, 2> fields{&example.along[0][0],
                                              &example.along[task_.teachers() - 1][0]};
    task_.labels(example.lanes, fields.data(), &example.uniform[0], &example.flip[0], &labels[0]);
  }

  [[nodiscard]] Nodes nodes(const ExampleGrid& grid, const Overlaps& overlaps,
                            double alpha) const override {
    const Nodes centred = Network::nodes(grid, overlaps, alpha);
    const std::size_t count = centred.field.rows();
    Nodes nodes(count * shown_.size(), overlaps.students(), overlaps.teachers());
    std::size_t first = 0;
    for (const Cluster& cluster : shown_) {
      const auto copy = [&](std::span<const double> from, double shift, double* into) {
        std::ranges::transform(from.first(count), into, [=](double x) { return x + shift; });
      };
      for (std::size_t i = 0; i < count; ++i)
        nodes.weight[first + i] = cluster.weight * centred.weight[i];
      std::fill_n(&nodes.label[first], count, cluster.label);
      for (std::size_t m = 0; m < overlaps.teachers(); ++m) {
        copy(centred.teacher.column(m), m == cluster.teacher ? cluster.shift : 0,
             &nodes.teacher(first, m));
      }
      for (std::size_t k = 0; k < overlaps.students(); ++k) {
        copy(centred.field.column(k), cluster.shift * overlaps.along(k, cluster.teacher),
             &nodes.field(first, k));
      }
      first += count;
    }
    return nodes;
  }
  [[nodiscard]] std::size_t grid_copies() const override { return shown_.size(); }

  [[nodiscard]] Average generalisation_error(const RuleState& state) const override {
    return {mean_over(task_.clusters, mistake(state), state.overlaps)};
  }

  // The label is the last variable.
  [[nodiscard]] std::optional<formula::Id> example_value(const std::string& name,
                                                         const RuleState& state,
                                                         formula::Graph& graph) const override {
    return name == "y" ? graph.variable(label_variable())
                       : Network::example_value(name, state, graph);
  }
  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override {
    return mean_over(shown_, of, overlaps);
  }
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override {
    formula::MeanEffort effort = Network::normal_effort(with_label(of, 1));
    effort.seconds *= static_cast<double>(shown_.size());
    return effort;
  }

  [[nodiscard]] std::string theory_caveat() const override {
    return shape().has_smooth_error ? "" : "With so many units eg is sampled, and good to 0.5%.";
  }

 private:
  static Parts read_parts(Keys& keys, const ClusterTask& task) {
    const auto teachers = static_cast<double>(task.teachers());
    if (keys.number("M", teachers) != teachers) {
      throw Refusal("M", fmt::format("the centres of this mixture span {} directions", teachers),
                    "Leave M out.");
    }
    Parts parts = without_teacher(keys, task.teachers());
    parts.inputs = task.inputs;
    parts.classifies = true;
    return parts;
  }

  [[nodiscard]] std::size_t label_variable() const { return shape().teachers + shape().students; }

  /// (1 − sign(y f))/2, so that an answer of 0 counts as a guess.
  [[nodiscard]] Expression mistake(const RuleState& state) const {
    Expression result;
    formula::Graph& graph = result.graph;
    const formula::Id margin = graph.apply(formula::Op::multiply, graph.variable(label_variable()),
                                           Network::example_value("f", state, graph).value());
    result.root =
        graph.add(graph.constant(0.5), graph.scaled(-0.5, graph.apply(formula::Op::sign, margin)));
    return result;
  }

  [[nodiscard]] Expression with_label(const Expression& of, double label) const {
    Expression result;
    result.root = result.graph.copy(of.graph, of.root, [&](std::size_t n) {
      return n == label_variable() ? result.graph.constant(label) : result.graph.variable(n);
    });
    return result;
  }

  [[nodiscard]] double mean_over(std::span<const Cluster> clusters, const Expression& of,
                                 const Overlaps& overlaps) const {
    std::vector<formula::NormalField> fields = normal_fields(overlaps);
    std::vector<formula::NormalTerm> terms;
    for (const Cluster& cluster : clusters) {
      for (formula::NormalField& field : fields)
        field.mean = cluster.shift * field.loadings[cluster.teacher];
      auto [graph, root] = with_label(of, cluster.label);
      terms.push_back({cluster.weight, std::move(graph), root, fields});
    }
    return formula::gaussian_mean(std::move(terms), kMostNestedFields, aim_for(shape().size));
  }

  [[nodiscard]] double error_seconds() const override {
    return mean_effort(mistake({start().limit})).seconds;
  }

  ClusterTask task_;
  std::vector<Cluster> shown_;
};

}  // namespace

std::shared_ptr<const Network> read_cluster_network(Keys& keys) {
  return std::make_shared<ClusterNetwork>(keys, ClusterTask::read(keys));
}

}  // namespace learnsweep
