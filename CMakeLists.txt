cmake_minimum_required(VERSION 3.20)
project(bmod VERSION 0.2.0 DESCRIPTION "An interpreter for small Bayesian models" LANGUAGES CXX)

option(BMOD_TESTS "Build the tests" OFF)
option(BMOD_FUZZ "Build the libFuzzer targets, with Clang" OFF)
option(BMOD_WERROR "Treat compiler warnings as errors" OFF)
set(BMOD_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
option(CMAKE_UNITY_BUILD "Compile many files as one unit: a clean build is far quicker, and a small edit slower" ON)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(hot_option -O2 -ftree-vectorize)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno $<$<BOOL:${BMOD_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises the first two inside std::variant and std::string, and takes a unit's files for headers.
  add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage)
endif()

if(BMOD_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${BMOD_SANITIZE} -fno-sanitize-recover=all $<$<BOOL:${BMOD_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=${BMOD_SANITIZE})
endif()

add_library(bmod_dependencies INTERFACE)
target_include_directories(bmod_dependencies INTERFACE ${PROJECT_SOURCE_DIR})
# Eigen would size its blocks by the processor's caches. Asking is slow in a virtual machine, and changes the rounding.
target_compile_definitions(bmod_dependencies INTERFACE EIGEN_NO_CPUID)
if(EMSCRIPTEN)
  include(web/cmake/dependencies.cmake)
else()
  add_compile_options(-ffunction-sections)  # for packaging/link_order.cmake
  add_link_options(LINKER:--as-needed)  # of Highway and fmt only the headers are used: libraries are slow to load
  find_package(Boost 1.74 REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(Eigen3 3.4 REQUIRED NO_MODULE)
  find_package(FastFloat REQUIRED)
  find_package(fmt REQUIRED)
  find_package(hwy REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(pegtl REQUIRED)
  find_package(tsl-robin-map REQUIRED)
  find_package(Threads REQUIRED)
  # Archives first: each shared library slows the start.
  foreach(name edit tinfo bsd md utf8proc)
    find_library(${name}_library NAMES lib${name}.a ${name} REQUIRED)
  endforeach()
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  target_link_libraries(bmod_dependencies INTERFACE Boost::headers Eigen3::Eigen FastFloat::fast_float fmt::fmt
                        hwy::hwy nlohmann_json::nlohmann_json taocpp::pegtl Threads::Threads tsl::robin_map
                        ${utf8proc_library})
endif()

# Each unit is the sources in a folder and below it that no earlier unit took. Only the hot ones, where profiles show
# that time is spent, get -O2: it takes half as long again to compile.
set(hot_units runtime/script/machine lang/values runtime/infer/sample runtime/infer/optimise runtime/infer/diagnose
              runtime/infer/quadrature runtime/infer/reduce runtime/infer runtime/query runtime/kernel runtime/io
              lang/graph lang/numeric)
set(other_units runtime/script/predict runtime/script stdlib/distributions runtime/plot
                runtime/render runtime/editor stdlib/regression stdlib runtime lang)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} lang/*.cpp runtime/*.cpp stdlib/*.cpp)
add_library(bmod_layers STATIC)
target_link_libraries(bmod_layers PUBLIC bmod_dependencies)
foreach(folder IN LISTS hot_units other_units)
  set(own ${sources})
  list(FILTER own INCLUDE REGEX "^${folder}/")
  list(REMOVE_ITEM sources ${own})
  string(MAKE_C_IDENTIFIER ${folder} unit)
  add_library(${unit} OBJECT ${own})
  target_link_libraries(${unit} PRIVATE bmod_dependencies)
  target_sources(bmod_layers PRIVATE $<TARGET_OBJECTS:${unit}>)
  set_target_properties(${unit} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  if(folder IN_LIST hot_units AND NOT BMOD_SANITIZE)
    target_compile_options(${unit} PRIVATE "$<$<CONFIG:Release>:${hot_option}>")
  endif()
endforeach()
target_compile_definitions(runtime_render PRIVATE BMOD_VERSION="${PROJECT_VERSION}")
# These share no headers with their neighbours. The first includes itself for each instruction set, the second opens
# PEGTL's name space, and the last holds fmt's compiled part.
set_source_files_properties(runtime/kernel/routines.cpp lang/syntax/grammar.cpp lang/numeric/dense.cpp lang/base/format.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Hot files in cold folders.
set_source_files_properties(stdlib/random.cpp lang/base/format.cpp
                            PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:${hot_option}>")

if(EMSCRIPTEN)
  include(web/cmake/module.cmake)
  return()
endif()

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(cli STATIC ${cli_sources})
target_link_libraries(cli PUBLIC bmod_layers PRIVATE CLI11::CLI11 ${edit_library} ${tinfo_library} ${bsd_library} ${md_library})
target_compile_definitions(cli PRIVATE BMOD_VERSION="${PROJECT_VERSION}")
set_target_properties(cli PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

add_executable(bmod cli/main.cpp)
target_link_libraries(bmod PRIVATE cli)
if(NOT BMOD_SANITIZE)  # loading the C++ library takes a quarter of a short run
  target_link_options(bmod PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,pack-relative-relocs)
  include(packaging/link_order.cmake)
endif()

if(MPI_CXX_FOUND)
  add_executable(bmod-mpi cli/mpi/main.cpp)
  target_link_libraries(bmod-mpi PRIVATE cli MPI::MPI_CXX)
endif()

file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(bmod_api SHARED ${api_sources})
target_compile_definitions(bmod_api PRIVATE BMOD_VERSION="${PROJECT_VERSION}")
target_include_directories(bmod_api PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(bmod_api PRIVATE bmod_layers)
set_target_properties(bmod_api PROPERTIES OUTPUT_NAME bmod EXPORT_NAME bmod VERSION ${PROJECT_VERSION} SOVERSION 0
                      UNITY_BUILD_BATCH_SIZE 0)

include(packaging/bundle.cmake)
include(packaging/install.cmake)

if(BMOD_FUZZ)
  foreach(target script csv json lsp formula date)
    file(GLOB sources tests/fuzz/*${target}.cpp)
    add_executable(fuzz_${target} ${sources})
    target_link_libraries(fuzz_${target} PRIVATE bmod_layers -fsanitize=fuzzer)
  endforeach()
  add_executable(fuzz_interface tests/fuzz/interface.cpp)
  target_link_libraries(fuzz_interface PRIVATE bmod_api -fsanitize=fuzzer)
endif()

if(BMOD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
