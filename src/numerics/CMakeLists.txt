find_package(Boost ${minimum_Boost} REQUIRED CONFIG)
find_package(xsimd REQUIRED)
learnsweep_require_minimum(xsimd)
# Debian's xsimd links the target xtl without defining it. Nothing here uses xtl.
set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")

find_package(Eigen3 REQUIRED NO_MODULE)
learnsweep_require_minimum(Eigen3)

learnsweep_layer(numerics PUBLIC xsimd HEADER_ONLY Boost::headers Eigen3::Eigen
  SHARES adaptive.hpp chebyshev_table.hpp erf.hpp four_sums.hpp input_block.hpp interpolant.hpp gauss_rule.hpp jacobian.hpp lane_algebra.hpp lazy.hpp matrix.hpp lyapunov.hpp products.hpp rates.hpp sobol.hpp work.hpp)
# These gain nothing from wider registers. The first two share Eigen's templates with the theory,
# so they must be compiled as it is.
learnsweep_uses_packs(numerics EXCEPT lyapunov.cpp stiff_step.cpp
  adaptive.cpp gauss_rule.cpp jacobian.cpp ode.cpp quadrature.cpp sobol.cpp work.cpp)
