cmake_minimum_required(VERSION 3.18...4.0)

file(STRINGS cpp/include/stablelik/version.hpp version_line REGEX "STABLELIK_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(stablelik VERSION ${version} LANGUAGES CXX)

option(STABLELIK_PYTHON "Build the Python extension" OFF)

add_library(stablelik INTERFACE)
add_library(stablelik::stablelik ALIAS stablelik)
target_compile_features(stablelik INTERFACE cxx_std_17)
target_include_directories(stablelik INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>)

if(STABLELIK_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
