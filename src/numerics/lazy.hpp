#pragma once

#include <mutex>
#include <optional>

namespace learnsweep {

/// A value that the first thread to need it computes.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

  /// Empty until then.
  [[nodiscard]] std::optional<T> known() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace learnsweep
