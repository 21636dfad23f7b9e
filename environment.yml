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
  - openmpi >=4.1
  - hdf5 >=1.10
  - zlib >=1.2.9
  - yaml-cpp >=0.7
  - fmt >=8.1
  - eigen >=3.4
  - libboost-devel >=1.71
  - xsimd >=8.0.5
  - cli11 >=2.1
  - nlohmann_json >=3.9
  - nlopt >=2.6
  - gtest >=1.11
  - gmock >=1.11
  - python >=3.10
  - pip
  - h5netcdf >=1.2
  - h5py >=3.8
  - matplotlib-base >=3.7
  - numpy >=1.24
  - scipy >=1.10
  - xarray >=2023.11
  - mpmath
  - netcdf4
  - pytest
