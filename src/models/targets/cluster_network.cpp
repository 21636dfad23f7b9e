// A network on the task `mixture`. Every average is a sum of Gaussian ones, one for each cluster.
#include "models/targets/network.hpp"

namespace learnsweep {
namespace {

class ClusterNetwork final : public Network {
 public:
  explicit ClusterNetwork(Setting given)
      : Network(std::move(given)), task_(setting().mixture.value()) {
    if (!shape().is_wide) shown_ = task_.with_flips();
  }

  [[nodiscard]] NoiseNeeds noise_needs() const override {
    return {.uniform = true, .flip = task_.flip > 0};
  }

  [[nodiscard]] double label(const Example& example) const override { return task_.label(example); }
  void labels(const LaneExample& example, Lanes& labels) const override {
    task_.labels(example, true, labels);
  }
  void noiseless_labels(const LaneExample& example, Lanes& labels) const override {
    task_.labels(example, false, labels);
  }
  [[nodiscard]] double label_nanoseconds() const override {
    return 2 + 3 * static_cast<double>(task_.classes);
  }

  [[nodiscard]] Nodes nodes(const ExampleGrid& grid, const Overlaps& overlaps,
                            double alpha) const override {
    Nodes nodes = Network::nodes(grid, overlaps, alpha).repeated(shown_.size());
    const std::size_t count = nodes.field.rows() / shown_.size();
    for (std::size_t i = 0; i < nodes.field.rows(); ++i) {
      const Cluster& cluster = shown_[i / count];
      nodes.weight[i] *= cluster.weight;
      nodes.label[i] = cluster.label;
      nodes.teacher(i, cluster.teacher) += cluster.shift;
      for (std::size_t k = 0; k < overlaps.students(); ++k)
        nodes.field(i, k) += cluster.shift * overlaps.along(k, cluster.teacher);
    }
    return nodes;
  }
  [[nodiscard]] std::size_t grid_copies() const override { return shown_.size(); }

  [[nodiscard]] Average error_rate(const RuleState& state) const override {
    const Expression wrong = mistake(state);
    return on_real_inputs(state, mean_over(task_.clusters, wrong, state.overlaps), [&] {
      return as_function(given_fields(wrong, label_variable(), task_.clusters));
    });
  }

  [[nodiscard]] double normal_mean(const Expression& of, const Overlaps& overlaps) const override {
    return mean_over(shown_, of, overlaps);
  }
  [[nodiscard]] formula::MeanEffort normal_effort(const Expression& of) const override {
    formula::MeanEffort effort = Network::normal_effort(with_label(of, 1));
    effort.seconds *= static_cast<double>(shown_.size());
    return effort;
  }

 private:
  /// (1 − sign(y f))/2, so that an answer of 0 counts as a guess.
  [[nodiscard]] Expression mistake(const RuleState& state) const {
    Expression result;
    formula::Graph& graph = result.graph;
    const formula::Id margin = graph.apply(formula::Op::multiply, graph.variable(label_variable()),
                                           example_value("f", state, graph).value());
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

  [[nodiscard]] double quantity_seconds(std::string_view name) const override {
    return name == "eg" && !shape().is_sampled() ? mean_effort(mistake({start().limit})).seconds
                                                 : Network::quantity_seconds(name);
  }

  const ClusterTask& task_;
  std::vector<Cluster> shown_;
};

}  // namespace

std::shared_ptr<const Network> make_cluster_network(Setting setting) {
  return std::make_shared<ClusterNetwork>(std::move(setting));
}

}  // namespace learnsweep
