# The compiler and libraries with which tools/wheel builds for manylinux_2_28_x86_64.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_impl_linux-64 12.*  # the compiler for which the kernels are tuned
  - xsimd 8.*  # likewise; with version 14 it inlines less, and some kernels lose 5%
  - sysroot_linux-64 2.28.*
  - cmake
  - ninja
  - patchelf
  - hdf5-static  # the shared library would bring curl and OpenSSL along
  - zlib
  - libaec
  - yaml-cpp-static
  - nlopt 2.7.0.*  # later builds need a newer libstdc++ than manylinux_2_28 has
  - keyutils  # for its copy of the LGPL, to which NLopt's licence only refers
  - libdeflate
  - fmt
  - eigen 3.4.*
  - libboost-devel
  - cli11
  - nlohmann_json
  - python
