cmake_minimum_required(VERSION 3.21)
project(memtrace VERSION 0.1.0 LANGUAGES C)

option(MEMTRACE_BUILD_TESTS "Build the tests" OFF)
option(MEMTRACE_BUILD_FUZZERS "Build the libFuzzer targets (needs clang)" OFF)
option(MEMTRACE_WERROR "Treat warnings as errors" OFF)
set(MEMTRACE_SANITIZERS "" CACHE STRING "Value of -fsanitize= for the tool, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(src)

if(MEMTRACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
