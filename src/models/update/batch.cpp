#include <algorithm>

#include "models/update/links.hpp"

namespace learnsweep {
namespace {

class BatchLink final : public Link {
 public:
  BatchLink(std::int64_t size, std::size_t outputs) : size_(static_cast<double>(size)) {
    remembered.resize(outputs);  // the sums of their forces
  }

  bool prepare(Space& space, Move& move) override {
    space.collect(move.scale);
    scale_and_add_rows(space.lanes(), 1, remembered, 1, move.output_forces);
    if (!move.ends_batch) return false;
    move.scale = 1;
    move.shrinkage *= size_;
    move.output_forces = remembered;
    return true;
  }

  void finish(Space& /*space*/, const Move& /*move*/) override {
    std::ranges::fill(remembered, Lanes());
  }

 private:
  double size_;
};

}  // namespace

LinkKind batch_link(std::int64_t size, std::size_t outputs) {
  return {[=](VectorSet /*memory*/) { return std::make_unique<BatchLink>(size, outputs); }};
}

}  // namespace learnsweep
