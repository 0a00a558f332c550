cmake_minimum_required(VERSION 3.18...4.0)

file(STRINGS cpp/include/stablelik/version.hpp version_line REGEX "STABLELIK_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(stablelik VERSION ${version} LANGUAGES CXX)

option(STABLELIK_PYTHON "Build the Python extension" OFF)
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(STABLELIK_INSTALL "Install the headers and the CMake package" ${top_level})

add_library(stablelik INTERFACE)
add_library(stablelik::stablelik ALIAS stablelik)
target_compile_features(stablelik INTERFACE cxx_std_17)
target_include_directories(stablelik INTERFACE "${PROJECT_SOURCE_DIR}/cpp/include")

if(STABLELIK_PYTHON)
  add_subdirectory(cpp)
else()
  set(STABLELIK_XSIMD_INCLUDE "" CACHE PATH "A folder holding xsimd/, to use and to install a copy of")
  if(STABLELIK_XSIMD_INCLUDE)
    target_include_directories(stablelik SYSTEM INTERFACE "${STABLELIK_XSIMD_INCLUDE}")
  endif()
  include(cmake/stablelikDependencies.cmake)
  stablelik_link_dependencies(stablelik)
endif()

if(STABLELIK_INSTALL)
  include(cmake/install.cmake)
endif()
