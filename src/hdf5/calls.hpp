#pragma once

#include <hdf5.h>
#include <hdf5_hl.h>

#include <string>
#include <utility>

#include "hdf5/objects.hpp"

// For the sources that call the library itself.

namespace learnsweep::hdf5 {

inline constexpr unsigned kCreationOrder = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

/// Throws an Error with the library's reason for its last failure.
[[noreturn]] void fail();

template <class Result>
Result checked(Result result) {
  if (result < 0) fail();
  return result;
}

/// For the library's calls that first tell a name's length, and then the name.
template <class Getter>
std::string name_from(const Getter& get) {
  std::string name(static_cast<std::size_t>(checked(get(nullptr, 0))), '\0');
  checked(get(name.data(), name.size() + 1));
  return name;
}

Handle type_of(Type type);
Handle space_of(const Extents& shape);
/// The properties that all the program's datasets share.
Handle dataset_creation();
/// The file and the dataset behind one mapping of a virtual dataset.
std::pair<std::string, std::string> source_of(const Handle& creation, std::size_t mapping);

}  // namespace learnsweep::hdf5
