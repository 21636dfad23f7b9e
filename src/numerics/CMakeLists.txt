find_package(Boost 1.71 REQUIRED CONFIG)
find_package(xsimd REQUIRED)
# Debian's xsimd links the target xtl without defining it. Nothing here uses xtl.
set_property(TARGET xsimd PROPERTY INTERFACE_LINK_LIBRARIES "")
find_path(RANDOM123_INCLUDE_DIR Random123/threefry.h REQUIRED)

learnsweep_layer(numerics PUBLIC xsimd PRIVATE Boost::headers)
target_include_directories(learnsweep_numerics SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
