#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "learnsweep/models/archive.hpp"
#include "models/update/space.hpp"

namespace learnsweep {

/// One part of the update, such as a momentum. It serves both engines, and owns what it remembers.
class Link {
 public:
  virtual ~Link() = default;

  /// A lane's students are at their start.
  virtual void start(Space& /*space*/, std::size_t /*lane*/) {}
  /// May change the move. False holds it back, from the later links too.
  virtual bool prepare(Space& /*space*/, Move& /*move*/) { return true; }
  /// The students have made the move.
  virtual void finish(Space& /*space*/, const Move& /*move*/) {}
  /// The output weights that measurements see in place of the student's own; usually none.
  [[nodiscard]] virtual std::span<const Lanes> shown_outputs() const { return {}; }

  /// The numbers that it keeps from one example to the next. Checkpoints hold them.
  std::vector<Lanes> remembered;
};

/// How to make a link, for each trajectory or block of them.
struct LinkKind {
  /// It is given the first of the memories that the space keeps for it.
  std::function<std::unique_ptr<Link>(VectorSet memory)> make;
  std::size_t memories = 0;
};

class Chain {
 public:
  explicit Chain(std::span<const LinkKind> kinds) {
    VectorSet memory = 0;
    for (const LinkKind& kind : kinds) {
      links_.push_back(kind.make(memory));
      memory += kind.memories;
    }
  }

  void start(Space& space, std::size_t lane) {
    for (const auto& link : links_) link->start(space, lane);
  }
  bool prepare(Space& space, Move& move) {
    for (const auto& link : links_) {
      if (!link->prepare(space, move)) return false;
    }
    return true;
  }
  void finish(Space& space, const Move& move) {
    for (const auto& link : links_) link->finish(space, move);
  }

  /// Puts the links' output weights in place of the student's, if they have any.
  void show_outputs(std::size_t lane, std::span<double> outputs) const {
    for (const auto& link : links_) {
      const std::span<const Lanes> shown = link->shown_outputs();
      for (std::size_t k = 0; k < shown.size(); ++k) outputs[k] = shown[k][lane];
    }
  }

  void archive(std::size_t lane, Archive& archive) {
    for (const auto& link : links_) {
      for (Lanes& number : link->remembered) archive(number[lane]);
    }
  }

 private:
  std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace learnsweep
