find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(xsimd REQUIRED)
learnsweep_require_minimum(xsimd)
# Debian's xsimd links the target xtl without defining it. Nothing here uses xtl.
set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")

find_package(Eigen3 REQUIRED NO_MODULE)
learnsweep_require_minimum(Eigen3)

learnsweep_layer(numerics PUBLIC xsimd HEADER_ONLY Boost::headers Eigen3::Eigen
  SHARES adaptive.hpp chebyshev_table.hpp erf.hpp input_block.hpp interpolant.hpp gauss_rule.hpp jacobian.hpp lane_algebra.hpp lazy.hpp matrix.hpp lyapunov.hpp products.hpp rates.hpp sobol.hpp work.hpp)
