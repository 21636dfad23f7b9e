#include "learnsweep/models/archive.hpp"

#include <algorithm>
#include <stdexcept>

namespace learnsweep {

void Archive::operator()(std::span<double> values) {
  counted_ += values.size();
  if (use_ == Use::save) out_->insert(out_->end(), values.begin(), values.end());
  if (!restoring()) return;
  if (in_.size() < values.size()) throw std::runtime_error("the saved state is too short");
  std::ranges::copy(in_.first(values.size()), values.begin());
  in_ = in_.subspan(values.size());
}

void Archive::expect_end() const {
  if (!in_.empty()) throw std::runtime_error("the saved state is too long");
}

}  // namespace learnsweep
