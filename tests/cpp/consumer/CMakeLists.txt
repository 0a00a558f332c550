# An outside project. ROUTE is how it gets stablelik, and SOURCE is its one file.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
  find_package(stablelik 0.1 CONFIG REQUIRED)
  find_package(stablelik CONFIG REQUIRED)  # As when two parts of a project both ask.
elseif(ROUTE STREQUAL "add_subdirectory")
  add_subdirectory("${REPOSITORY}" stablelik)
elseif(ROUTE STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(stablelik SOURCE_DIR "${REPOSITORY}")
  FetchContent_MakeAvailable(stablelik)
endif()

add_executable(consumer "${SOURCE}")
target_link_libraries(consumer PRIVATE stablelik::stablelik)
