#pragma once

namespace learnsweep {

/// The seconds that one operation of each kind takes. The defaults are those of the reference
/// machine, whose times are called nominal. Measured rates serve only estimates: no result, and no
/// layout of a file, may depend on them.
struct Rates {
  double vector_add = 0.08e-9;  ///< a multiply-add in a pass over vectors
  double matrix_add = 0.06e-9;  ///< one in a product of matrices
  double normal = 0.6e-9;       ///< a component of a random vector
  double nominal_second = 1;    ///< any other work, judged by the speed of special functions
};

/// The first call measures them, in a few milliseconds. They are the defaults if the environment
/// sets LEARNSWEEP_NOMINAL_RATES.
const Rates& machine_rates();

}  // namespace learnsweep
