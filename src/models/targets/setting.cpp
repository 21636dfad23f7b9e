// Reads a task and its student. A formula sees the defaults of the keys that were read before it,
// so the order of reading is part of a point's meaning.
#include "models/targets/setting.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "learnsweep/models/catalog.hpp"
#include "learnsweep/models/read_inputs.hpp"
#include "models/averages/evidence_table.hpp"
#include "models/core/target.hpp"
#include "models/features/entries.hpp"
#include "models/inputs/entries.hpp"
#include "models/likelihoods/axis.hpp"
#include "models/likelihoods/entries.hpp"

namespace learnsweep {
namespace {

bool has_units(const Setting& setting) {
  return setting.student.kind != StudentForm::Kind::one_field;
}

/// Whether it is a student of the built-in networks, which may have any size.
bool is_layered(const StudentForm& student) {
  return student.kind == StudentForm::Kind::network ||
         student.kind == StudentForm::Kind::field_for_each_class;
}

void read_units(Keys& keys, Setting& setting) {
  StudentForm& student = setting.student;
  if (student.kind == StudentForm::Kind::field_for_each_class) {
    student.units = student.classes;
  } else if (has_units(setting)) {
    student.units = static_cast<std::size_t>(keys.number("K"));
    student.activation = UnitFunction::read(keys, "activation");
  }
  if (student.units > kMaxUnits && !is_layered(student)) {
    throw Refusal("K", fmt::format("{} cannot have so many units", keys.choice("learner")),
                  "Lower K, or use the learner network.");
  }
}

void read_scalars(Keys& keys, StudentForm& student) {
  if (student.kind == StudentForm::Kind::network) {
    if (keys.choice("output_weights", student.classes > 0 ? "z/sqrt(K)" : "1") != "1")
      student.outputs = read_formula(keys, "output_weights", kOutputVariables);
    if (student.classes == 0 && student.outputs && student.outputs->depends_on(2))
      throw Refusal("output_weights", "it names class, but this network has one output",
                    "Leave class out.");
    student.has_outputs =
        keys.optional_number("eta_output") || student.outputs || student.classes > 0;
  }
  if (!is_layered(student)) return;
  if (keys.choice("student_bias") != "0")
    student.biases = read_formula(keys, "student_bias", std::span(kOutputVariables).first(2));
  student.has_biases = keys.number("eta_bias") > 0 || student.biases;
}

void set_classes(Keys& keys, std::size_t classes, Setting& setting) {
  if (!is_layered(setting.student)) {
    throw Refusal("learner",
                  fmt::format("{} gives one answer, and here each class needs its own",
                              keys.choice("learner")),
                  "Use sgd or network.");
  }
  setting.kind = Setting::Kind::classification;
  setting.realizable = false;
  setting.student.classes = classes;
}

/// For a task that has its own number of teachers. The results give it as M beside a K.
void read_student(Keys& keys, Setting& setting) {
  if (has_units(setting) && !setting.is_data) {
    const auto teachers = static_cast<double>(setting.teacher->count());
    if (keys.number("M", teachers) != teachers) {
      throw Refusal("M",
                    setting.mixture
                        ? fmt::format("the centres of this mixture span {} directions", teachers)
                        : fmt::format("the task {} has one teacher", keys.choice("task")),
                    "Leave M out.");
    }
  }
  read_units(keys, setting);
  read_scalars(keys, setting.student);
}

/// 0 for a loss that judges the answer by its sign.
std::optional<double> threshold_of_loss(const Keys& keys, const StudentForm& student) {
  if (student.kind != StudentForm::Kind::network) return std::nullopt;
  if (keys.is_set_to("loss", "logistic") || keys.is_set_to("loss", "hinge")) return 0;
  return std::nullopt;
}

Setting::Kind kind_of_labels(bool are_classes) {
  return are_classes ? Setting::Kind::classification : Setting::Kind::regression;
}

void read_likelihood_task(Keys& keys, const LikelihoodEntry& task, Setting& setting) {
  setting.kind = kind_of_labels(task.classifies);
  const double noise = keys.number("noise");
  setting.truth = task.build(noise, task.classifies ? keys.number("flip") : 0);
  setting.teacher = Teacher::of_one_field(task.classifies);
  setting.noise = setting.truth->is_gaussian() ? setting.truth->width() : 0;
  setting.has_bent_labels =
      !task.classifies && task.name != "linear" && !is_additive(*setting.truth);
  if (setting.has_bent_labels && has_units(setting)) {
    throw Refusal("learner",
                  fmt::format("the labels of {} are not its field plus a noise, and the error of a "
                              "network is not worked out for those",
                              task.name),
                  "Use a learner with one field, or type the labels' mean for the task formula.");
  }
  read_student(keys, setting);
  setting.inputs = read_inputs(keys);
}

void read_network_task(Keys& keys, Setting& setting) {
  const bool is_committee = keys.choice("task") == "committee";
  const bool is_plain = is_committee && setting.student.kind == StudentForm::Kind::committee;
  setting.has_network_teacher = true;
  setting.realizable = false;
  setting.noise = keys.number("noise");
  if ((is_committee || keys.is_set("M")) && keys.number("M") > kMaxUnits) {
    throw Refusal("M", fmt::format("this teacher may have at most {} units", kMaxUnits),
                  "Lower M.");
  }
  read_units(keys, setting);
  if (is_committee) {
    // One field learns from the same teacher as a network of the same sweep.
    const UnitFunction::Pointer activation =
        has_units(setting) ? setting.student.activation : UnitFunction::read(keys, "activation");
    setting.teacher = std::make_shared<Teacher>(Teacher::committee(keys, activation, !is_plain));
  } else {
    setting.teacher = std::make_shared<Teacher>(Teacher::typed(keys));
  }
  read_scalars(keys, setting.student);
  setting.inputs = read_inputs(keys);

  const auto classes = is_plain ? std::nullopt : setting.teacher->two_levels();
  setting.kind = kind_of_labels(classes == std::pair(-1.0, 1.0) && setting.noise == 0);
  setting.threshold = threshold_of_loss(keys, setting.student);
  if (classes) {
    const auto [low, high] = *classes;
    setting.threshold = low < 0 && high > 0 ? 0 : (low + high) / 2;
  }
}

/// Only the teacher's formula and the noise tell whether these labels are classes.
void check_labels(Keys& keys, const Setting& setting) {
  const std::string learner = keys.choice("learner");
  const TaskEntry with_real_labels{.kind = keys.choice("task"), .borrowed_kinds = {"regression"}};
  if (setting.kind == Setting::Kind::classification ||
      keys.catalog().find_learner(learner, with_real_labels) != nullptr)
    return;
  throw Refusal(
      "learner",
      fmt::format("{} needs labels of +-1, and {}", learner,
                  setting.teacher->two_levels() == std::pair(-1.0, 1.0)
                      ? "the noise makes these real"
                      : "this teacher gives others"),
      "Use task: formula with a target such as sign(b1*b2) and no noise, or another learner.");
}

void read_clusters(Keys& keys, Setting& setting) {
  const ClusterTask task = ClusterTask::read(keys);
  setting.kind = Setting::Kind::classification;
  setting.inputs = task.inputs;
  setting.realizable = false;
  if (task.classes > 0) set_classes(keys, task.classes, setting);
  if (has_units(setting)) {
    setting.mixture = task;
    setting.teacher = Teacher::absent(task.teachers());
    return read_student(keys, setting);
  }
  if (task.teachers() > 1) {
    throw Refusal("centres", "one field cannot tell the clusters of xor apart",
                  "Use the learner network, or centres: pair.");
  }
  setting.clusters = {task.signal, task.flip};
  setting.truth = make_logistic(1 / (2 * task.signal), task.flip);
}

void read_argmax(Keys& keys, Setting& setting) {
  const std::size_t classes = read_class_count(keys);
  set_classes(keys, classes, setting);
  setting.noise = keys.number("noise");
  setting.teacher = Teacher::absent(classes);
  setting.class_biases = read_by_unit(keys, "teacher_bias", classes);
  read_student(keys, setting);
  setting.inputs = read_inputs(keys);
}

void read_data(Keys& keys, Setting& setting) {
  setting.inputs = read_data_inputs(keys);
  setting.kind = kind_of_labels(keys.choice("labels") != "real");
  setting.is_data = true;
  setting.realizable = false;
  if (const double classes = keys.optional_number("classes").value_or(0); classes > 2)
    set_classes(keys, static_cast<std::size_t>(classes), setting);
  read_student(keys, setting);
  if (setting.kind == Setting::Kind::regression)
    setting.threshold = threshold_of_loss(keys, setting.student);
}

void read_axis(Keys& keys, Setting& setting) {
  setting.kind = Setting::Kind::axis;
  auto potential = read_potential(keys);
  setting.truth = potential;
  setting.inputs = with_pool(keys, axis_inputs(keys, std::move(potential)));
}

bool has_too_many_units(const Setting& setting) {
  const std::size_t students = setting.student.units;
  const std::size_t teachers = setting.teacher->count();
  return std::max(students, teachers) > kMaxUnits ||
         (!setting.is_data && setting.size < students + teachers);
}

Start read_start(Keys& keys, const Setting& setting, double default_q0) {
  // A start from overlaps takes K²N operations, and K³ to check.
  constexpr std::size_t kMostPlacedUnits = 256;
  const std::size_t students = setting.student.units;
  const std::size_t teachers = setting.teacher->count();
  const auto at_random = [&] {
    return Start::at_random(keys.number("q0", default_q0), students, teachers, setting.is_wide);
  };
  if (setting.is_data) return at_random();
  const bool may_crowd = is_layered(setting.student);
  if (const std::size_t least = teachers + (may_crowd ? 0 : students); setting.size < least) {
    throw Refusal("N",
                  fmt::format("{} dimensions are too few for {} = {} units", setting.size,
                              may_crowd ? "M" : "K + M", least),
                  fmt::format("Set N to {} or more.", least));
  }
  const std::string kind =
      keys.choice("start", setting.truth && !setting.is_wide ? "exact" : "random");
  if (kind == "random") return at_random();
  if (setting.has_field_theory() && kind != "exact") {
    throw Refusal("start", "only a committee starts from matrices",
                  "Use start: exact with q0 and r0, or start: random.");
  }
  if (setting.size < students + teachers || students > kMostPlacedUnits) {
    throw Refusal(
        "start",
        fmt::format(
            "a start from given overlaps needs K of at most {}, and N of at least K + M = {}",
            kMostPlacedUnits, students + teachers),
        "Use start: random.");
  }
  return Start::read(keys, students, teachers, default_q0, setting.teacher->basis());
}

double read_teacher_drift(Keys& keys, const Setting& setting) {
  if (setting.is_data) {
    if (!keys.is_set("teacher_drift")) return 0;
    throw Refusal("teacher_drift", "data have no teacher that could drift",
                  "Remove it. To make a Bayesian learner forget, set model_drift.");
  }
  const double drift = keys.number("teacher_drift");
  if (drift == 0) return 0;
  if (keys.has_read("teacher_components") && keys.choice("teacher_components") != "random") {
    throw Refusal("teacher_drift", "teacher_components fixes the teacher",
                  "Leave out one of the two.");
  }
  if (setting.inputs->has_variances() || !setting.inputs->teacher_variances(2).empty() ||
      !setting.inputs->shells().empty()) {
    throw Refusal("teacher_drift", "a teacher can drift only if all directions are alike",
                  "Leave out spectrum, teacher_spectrum and shells.");
  }
  const char* const space = keys.has_read("latent_size") ? "latent_size" : "N";
  if (const auto least = static_cast<double>(2 * setting.teacher->count());
      keys.number(space) < least) {
    throw Refusal("teacher_drift",
                  fmt::format("in {} = {} dimensions, {} teachers have too little room to turn",
                              space, keys.number(space), setting.teacher->count()),
                  fmt::format("Set {} to {} or more, which is twice their number.", space, least));
  }
  const bool inputs_follow = setting.mixture || setting.clusters ||
                             setting.kind == Setting::Kind::axis ||
                             setting.inputs->fresh().components().atom != 0;
  if (inputs_follow && setting.inputs->reuse() != nullptr) {
    throw Refusal("teacher_drift",
                  "these inputs move with the teacher, so those of a pool could not come again",
                  "Leave out pool or teacher_drift.");
  }
  return drift;
}

}  // namespace

Setting Setting::read(Keys& keys, double default_q0, StudentForm::Kind student) {
  Setting setting;
  setting.student.kind = student;
  setting.size = static_cast<std::uint64_t>(keys.number("N"));
  const std::string task = keys.choice("task");
  // The spectra need to know of it.
  const bool has_features = task != "data" && keys.optional_number("latent_size");
  if (const LikelihoodEntry* likelihood = keys.catalog().find_likelihood(task)) {
    read_likelihood_task(keys, *likelihood, setting);
  } else if (task == "committee" || task == "formula") {
    read_network_task(keys, setting);
    check_labels(keys, setting);
  } else if (task == "mixture") {
    read_clusters(keys, setting);
  } else if (task == "argmax") {
    read_argmax(keys, setting);
  } else if (task == "data") {
    read_data(keys, setting);
  } else {
    read_axis(keys, setting);
  }
  setting.is_wide = has_too_many_units(setting);
  setting.start = read_start(keys, setting, default_q0);
  setting.teacher_drift = read_teacher_drift(keys, setting);
  if (has_features)
    setting.inputs = with_features(keys, setting.inputs, setting.teacher->count(),
                                   setting.start.limit, setting.teacher_drift > 0);
  return setting;
}

}  // namespace learnsweep
