#pragma once

#include <hdf5.h>
#include <hdf5_hl.h>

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

}  // namespace learnsweep::hdf5
