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
  /// What measurements see in place of the student's scalars that learn; usually nothing.
  [[nodiscard]] virtual std::span<const LaneTable> shown_scalars() const { return {}; }

  /// The numbers that it keeps from one example to the next. Checkpoints hold them.
  std::vector<LaneTable> remembered;
};

/// What a new link is to work on.
struct LinkPlace {
  VectorSet memory;  ///< the first of those that the space keeps for it
  std::span<const ScalarMove> scalars;

  /// Zeros in the shape of each.
  [[nodiscard]] std::vector<LaneTable> blank_scalars() const {
    std::vector<LaneTable> tables;
    for (const ScalarMove& move : scalars) tables.push_back(move.values->blank());
    return tables;
  }
};

/// How to make a link, for each trajectory or block of them.
struct LinkKind {
  std::function<std::unique_ptr<Link>(const LinkPlace&)> make;
  std::size_t memories = 0;
};

class Chain {
 public:
  Chain(std::span<const LinkKind> kinds, std::span<const ScalarMove> scalars) {
    VectorSet memory = 0;
    for (const LinkKind& kind : kinds) {
      links_.push_back(kind.make({memory, scalars}));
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

  [[nodiscard]] std::span<const LaneTable> shown_scalars() const {
    for (const auto& link : links_) {
      if (const auto shown = link->shown_scalars(); !shown.empty()) return shown;
    }
    return {};
  }

  void archive(std::size_t lane, Archive& archive) {
    for (const auto& link : links_) {
      for (LaneTable& table : link->remembered) {
        for (std::size_t n = 0; n < table.size(); ++n) archive(table(n, lane));
      }
    }
  }

 private:
  std::vector<std::unique_ptr<Link>> links_;
};

}  // namespace learnsweep
