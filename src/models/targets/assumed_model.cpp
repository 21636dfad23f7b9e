// The likelihood that a student assumes.
#include <fmt/format.h>

#include "learnsweep/models/catalog.hpp"
#include "models/likelihoods/formula_likelihood.hpp"
#include "models/targets/setting.hpp"

namespace learnsweep {
namespace {

/// What a student assumes where the sweep is silent.
struct NaturalModel {
  std::string name;
  double noise;
  double flip;
};

NaturalModel natural_model(Keys& keys, const Setting& setting) {
  const bool classifies = setting.kind == Setting::Kind::classification;
  if (setting.is_data) return {classifies ? "logistic" : "linear", 1, 0};
  if (setting.clusters)
    return {"logistic", 1 / (2 * setting.clusters->signal), setting.clusters->flip};
  if (!setting.has_network_teacher)
    return {keys.choice("task"), keys.number("noise"), classifies ? keys.number("flip") : 0};
  if (keys.is_set("model")) return {"", setting.noise, 0};
  throw Refusal("model",
                fmt::format("{} assumes a likelihood of one field, and the task {} has none",
                            keys.choice("learner"), keys.choice("task")),
                fmt::format("Set model to {}, or to formula with a log_likelihood.",
                            classifies ? "perceptron, logistic or linear" : "linear"));
}

}  // namespace

void Setting::read_model(Keys& keys, Smoothness smoothness) {
  if (kind == Kind::axis) {
    model = truth;
    return;
  }
  const std::string task = keys.choice("task");
  const NaturalModel natural = natural_model(keys, *this);
  const LikelihoodEntry* named = keys.catalog().find_likelihood(keys.choice("model", natural.name));
  const bool classifies = kind == Kind::classification;
  if (named == nullptr) {
    model = std::make_shared<FormulaLikelihood>(keys, classifies);
    realizable = false;
    if (model->width() > 0 || (classifies && smoothness == Smoothness::any)) return;
    throw Refusal("log_likelihood", "it jumps, and " + keys.choice("learner") + " needs its slope",
                  "Round the jump off, for example with sigmoid.");
  }
  const LikelihoodEntry& entry = *named;
  // A network teacher's ±1 are real labels too, and its error is squared.
  const bool assumes_classes = classifies && (entry.classifies || !has_network_teacher);
  const double width = keys.number("model_noise", natural.noise);
  const double flip = assumes_classes ? keys.number("model_flip", natural.flip) : 0;
  if (entry.classifies != assumes_classes) {
    throw Refusal(
        "model",
        fmt::format("the model {} cannot describe the labels of the task {}", entry.name, task),
        has_network_teacher ? "Use model: linear, or a target of +-1 without noise."
                            : "Use a model whose labels are of the same kind, or leave model out.");
  }
  if (width == 0 && (smoothness == Smoothness::required || !entry.has_noise_free_limit)) {
    throw Refusal(
        natural.noise == 0 && natural.name == task ? "noise" : "model_noise",
        fmt::format("{} needs a model with noise on the task {}", keys.choice("learner"), task),
        natural.name == task
            ? "Set noise above 0, or keep the teacher as it is and set model_noise above 0."
            : "Set model_noise above 0.");
  }
  realizable = entry.name == task && width == natural.noise && flip == natural.flip;
  model = realizable ? truth : entry.build(width, flip);
}

}  // namespace learnsweep
