#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "learnsweep/models/catalog.hpp"

namespace learnsweep::sweep_file {

/// Watches the points of one grid for what is valid but probably not meant.
class Advice {
 public:
  Advice(const Catalog& catalog, std::span<const std::string> record)
      : catalog_(catalog), record_(record) {}

  /// `automatic` says whether the engine was left to `auto`.
  void note(const Model& model, bool automatic);
  /// The grid gave this point "none" for the key.
  void note_unset(const Point& point, const std::string& key);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  using Names = std::set<std::string>;
  struct LearnersByEngine {
    Names full;
    Names reduced;
  };
  struct Lack {
    std::size_t points = 0;
    std::string example;
  };

  const Catalog& catalog_;
  std::span<const std::string> record_;
  /// By task and input law: only within those could learners see the same examples.
  std::map<std::string, LearnersByEngine> learners_;
  /// For each recorded observable, the points that lack it.
  std::map<std::string, Lack> lacking_;
  std::map<std::string, Value> defaults_for_none_;
  Names other_inputs_;  ///< than gaussian
  bool has_spectrum_ = false;
  std::size_t points_ = 0;
};

}  // namespace learnsweep::sweep_file
