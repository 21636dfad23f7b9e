#include <utility>

#include "models/update/links.hpp"

namespace learnsweep {
namespace {

class BatchLink final : public Link {
 public:
  BatchLink(std::int64_t size, const LinkPlace& place) : size_(static_cast<double>(size)) {
    remembered = place.blank_scalars();  // the sums of their forces
  }

  bool prepare(Space& space, Move& move) override {
    space.collect(move.scale);
    for (std::size_t n = 0; n < remembered.size(); ++n)
      remembered[n].add(space.lanes(), 1, *std::exchange(move.scalars[n].forces, &remembered[n]));
    if (!move.ends_batch) return false;
    move.scale = 1;
    move.shrinkage *= size_;
    return true;
  }

  void finish(Space& /*space*/, const Move& /*move*/) override {
    for (LaneTable& sums : remembered) sums.clear();
  }

 private:
  double size_;
};

}  // namespace

LinkKind batch_link(std::int64_t size) {
  return {[=](const LinkPlace& place) { return std::make_unique<BatchLink>(size, place); }};
}

}  // namespace learnsweep
