cmake_minimum_required(VERSION 3.20)
project(my_models LANGUAGES CXX)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(learnsweep 0.1 REQUIRED)

add_executable(margin margin.cpp)
target_link_libraries(margin PRIVATE learnsweep::learnsweep)

add_executable(cauchy cauchy.cpp)
target_link_libraries(cauchy PRIVATE learnsweep::learnsweep)

add_executable(blended blended.cpp)
target_link_libraries(blended PRIVATE learnsweep::learnsweep)

add_executable(averaged averaged.cpp)
target_link_libraries(averaged PRIVATE learnsweep::learnsweep)
