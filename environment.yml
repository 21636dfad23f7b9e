# Everything that builds, tests and analyses, without root. See docs/installing.md.
name: learnsweep
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - c-compiler
  - cmake >=3.21
  - ninja
  - pkg-config
  - openmpi
  - hdf5
  - zlib
  - yaml-cpp
  - fmt
  - eigen
  - libboost-devel
  - xsimd
  - cli11
  - nlohmann_json
  - gtest
  - gmock
  - python >=3.10
  - pip
  - h5netcdf
  - h5py
  - matplotlib-base
  - scipy
  - xarray
  - mpmath
  - netcdf4
  - pytest
