#include "models/posterior/example_store.hpp"

#include <algorithm>
#include <array>

#include "models/data/data_set.hpp"

namespace learnsweep {

std::span<double> ExampleStore::place(std::size_t index) const {
  if (index == inputs_.size() * batch_size_) inputs_.emplace_back(size_, batch_size_);
  return inputs_[index / batch_size_].column(index % batch_size_).first(size_);
}

void ExampleStore::add(const Example& example, double label) {
  if (source_) {
    numbers_.push_back(example.number);
  } else {
    std::ranges::copy(example.x.first(size_), place(count()).begin());
  }
  labels_.push_back(label);
}

ExampleStore::Batch ExampleStore::batch(std::size_t index) const {
  const std::size_t first = index * batch_size_;
  const std::size_t length = std::min(batch_size_, count() - first);
  for (std::size_t n = 0; source_ && n < length; ++n)
    std::ranges::copy(source_->training(numbers_[first + n], 0).x.first(size_), place(n).begin());
  return {inputs_[source_ ? 0 : index].view(0, length), std::span(labels_).subspan(first, length),
          first};
}

void ExampleStore::scan(const Visitor& visit) const {
  const DataSet* data = source_ ? source_->data() : nullptr;
  if (data == nullptr) {
    for (std::size_t index = 0; index < batches(); ++index) {
      const auto [inputs, labels, first] = batch(index);
      for (std::size_t j = 0; j < labels.size(); ++j)
        visit(first + j, labels[j], inputs.column(j), inputs.column((j + 1) % labels.size()));
    }
    return;
  }
  if (count() == 0) return;
  if (by_row_.size() < count()) {
    for (std::size_t index = by_row_.size(); index < count(); ++index)
      by_row_.emplace_back(source_->training_row(numbers_[index]), index);
    std::ranges::sort(by_row_);
  }
  std::array spares{Vector(padded(size_)), Vector(padded(size_))};
  const auto input = [&](std::size_t n) {
    return data->padded_features(by_row_[n % count()].first, spares.at(n % 2));
  };
  std::span<const double> next = input(0);
  for (std::size_t n = 0; n < count(); ++n) {
    const std::span<const double> own = std::exchange(next, input(n + 1));
    visit(by_row_[n].second, labels_[by_row_[n].second], own, next);
  }
}

void ExampleStore::archive(Archive& archive) {
  std::size_t stored = count();
  archive(stored);
  if (archive.restoring()) clear();
  // One by one, so that a wrong count runs out of saved state and not of memory.
  for (std::size_t index = 0; index < stored; ++index) {
    if (archive.restoring()) labels_.push_back(0);
    archive(labels_[index]);
    if (!source_) {
      archive(place(index));
      continue;
    }
    if (archive.restoring()) numbers_.push_back(0);
    archive(numbers_[index]);
  }
}

}  // namespace learnsweep
