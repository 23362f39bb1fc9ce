cmake_minimum_required(VERSION 3.20)
project(bmod VERSION 0.1.0 DESCRIPTION "An interpreter for small Bayesian models" LANGUAGES CXX)

option(BMOD_TESTS "Build the tests" OFF)
option(BMOD_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno $<$<BOOL:${BMOD_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict)  # GCC 12 raises both inside std::variant and std::string
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_link_options(LINKER:--as-needed)  # an optimised build uses only Highway's headers, and its library is slow to load
endif()

find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(pegtl REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)

# One library for each top-level folder. Includes point one way: cli -> runtime -> stdlib -> lang.
function(bmod_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(bmod_${name} STATIC ${sources})
  target_include_directories(bmod_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(bmod_${name} PUBLIC ${ARGN})
endfunction()

bmod_layer(lang fmt::fmt Boost::headers Eigen3::Eigen taocpp::pegtl)
bmod_layer(stdlib bmod_lang)
bmod_layer(runtime bmod_stdlib hwy::hwy FastFloat::fast_float simdjson::simdjson
           Threads::Threads)
bmod_layer(cli bmod_runtime CLI11::CLI11 ${EDIT_LIBRARY})
target_compile_definitions(bmod_cli PRIVATE BMOD_VERSION="${PROJECT_VERSION}")

add_executable(bmod cli/main.cpp)
target_link_libraries(bmod PRIVATE bmod_cli)

if(BMOD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
