#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formula/enclosure.hpp"
#include "formula/program.hpp"
#include "numerics/work.hpp"

namespace learnsweep::formula {

/// Variable i is origin[i] + t·direction[i].
struct Line {
  std::span<const double> origin;
  std::span<const double> direction;
};

/// Where to cut a stretch of a line, so that a formula is smooth between the cuts.
struct Partition {
  std::vector<double> edges;  ///< ascending values of t
  /// Estimates of the relative errors that are left in the integrals of F² and of F⁴.
  double error = 0;
  double fourth_power_error = 0;
  /// Whether there were too many features to find them all.
  bool exhausted = false;
};

/// Finds the kinks, jumps and narrow features of a formula. Each lies where the argument of some
/// operation crosses a level. Interval arithmetic finds all such crossings, however close they are.
/// One thread uses it at a time.
class Partitioner {
 public:
  /// Lines have `variables` coordinates, and change only the `moving` ones. All work is charged to
  /// `budget`, if there is one.
  Partitioner(Graph graph, Id root, std::size_t variables, const Variables& moving,
              WorkBudget* budget = nullptr);
  Partitioner(const Partitioner&) = delete;
  Partitioner& operator=(const Partitioner&) = delete;

  struct Crossing {
    double at;
    /// False for the centre of a smooth step or bump, such as that of tanh or a Gaussian.
    bool sharp;
  };
  /// In no order. At most a few thousand are found, and then `exhausted` is set.
  std::vector<Crossing> crossings(const Line& line, double from, double to, bool& exhausted);

  /// For `normal_nodes`, where t is a standard normal variable.
  Partition normal(const Line& line);
  /// For any other use. `tolerance` is relative, for a polynomial of degree 11 on each part.
  Partition plain(const Line& line, double from, double to, double tolerance = 1e-8);

  [[nodiscard]] std::span<const double> values(const Line& line, std::span<const double> places) {
    spend(100 + static_cast<double>(places.size()) * (20 + program_.nanoseconds()));
    return sampler_.along(line.origin, line.direction, places);
  }

 private:
  struct Landmark {
    Id argument;
    bool sharp;
    bool at_integers;             ///< and not only at 0
    bool has_unit_scale = false;  ///< the operation changes little while its argument changes by 1
  };
  /// Landmarks that are searched for together, with the operations that they need. Searching for
  /// all at once would compute the whole formula at each crossing.
  struct Group {
    std::vector<Landmark> landmarks;
    std::vector<Id> order;
  };
  struct Find : Crossing {
    const Group* group;
  };
  class Refinement;

  void spend(double nanoseconds) {
    if (budget_ != nullptr) budget_->spend(nanoseconds);
  }
  std::optional<Landmark> landmark_of(Id id);
  void enclose_all(const Group& group, const Line& line, double from, double to);
  double root(const Group& group, const Line& line, Id argument, double level, double from,
              double to);
  [[nodiscard]] double level_of(const Landmark& landmark) const;
  [[nodiscard]] bool may_cross(const Landmark& landmark) const;
  /// False if it ran out of `stretches`.
  bool search(const Group& group, const Line& line, double from, double to, int& stretches,
              std::vector<Find>& found);
  std::vector<Find> find_all(const Line& line, double from, double to, bool& exhausted);
  /// Whether all that the group crosses from `from` to `to` are smooth steps which change little.
  bool is_gentle(const Group& group, const Line& line, double from, double to);
  Partition cut(const Line& line, double from, double to, double tolerance, bool is_normal);

  Graph graph_;
  Program program_;
  Sampler sampler_;
  /// Pieces of low degree need no further cuts.
  bool is_simple_;
  WorkBudget* budget_;
  std::vector<Group> groups_;
  std::vector<Enclosure> enclosures_;
};

}  // namespace learnsweep::formula
