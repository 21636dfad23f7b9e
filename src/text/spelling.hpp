#pragma once

#include <span>
#include <string>
#include <string_view>

namespace learnsweep {

/// The name that `typed` is a slip for, or the only one that it begins; otherwise empty.
std::string nearest_name(std::string_view typed, std::span<const std::string> names);
/// Lower case, with "_" for "-": names that fold alike are the same name.
std::string folded(std::string_view name);

}  // namespace learnsweep
