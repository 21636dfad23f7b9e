#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "models/averages/field_setting.hpp"

namespace learnsweep {

/// Real labels are cut off this many spreads from the field.
inline constexpr double kLabelReach = 512;

/// A node of the average over one example, for N → ∞ and a given overlap.
struct FieldNode {
  double weight;
  double field;             ///< h
  double label;             ///< y
  double teacher_mean;      ///< E[b | h, y]
  double teacher_variance;  ///< Var[b | h, y]
};

/// What is known of a function of h and y, in order to average it.
struct FieldIntegrand {
  enum class Layout : std::uint8_t {
    along_field,     ///< labels are few, or it is a low polynomial in them
    along_residual,  ///< it depends on y − h alone, and so does the labels' law
    in_the_plane,    ///< anything else, with real labels
  };

  /// The points (h, y) = from + t·direction.
  struct Line {
    std::array<double, 2> from;
    std::array<double, 2> direction;
    bool is_normal;  ///< whether t is a standard normal variable
  };

  Layout layout = Layout::along_field;
  /// The distance over which it changes around 0, and its other kinks and steps: in h, or in y − h.
  double width = 0;
  std::vector<double> kinks;

  // In the plane, these two take their place.
  /// The t of its kinks and steps.
  std::function<std::vector<double>(const Line&)> kinks_along;
  /// Optional. With its values at some nodes, the panels in h are halved until the average settles.
  std::function<std::vector<double>(std::span<const FieldNode>)> values;
};

struct FieldNodes {
  std::vector<FieldNode> nodes;
  double error = 0;  ///< relative, where it is estimated
};

/// Nodes for the average over an example with Gaussian inputs.
FieldNodes field_nodes(const FieldSetting& setting, const Overlap& overlap,
                       const FieldIntegrand& integrand = {});

}  // namespace learnsweep
