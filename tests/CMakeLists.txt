find_package(Catch2 2 REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC Catch2::Catch2 bmod_cli)
target_compile_definitions(test_support PUBLIC CATCH_CONFIG_FAST_COMPILE BMOD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code spends its time in the libraries, so optimising it would only slow the build.
target_compile_options(test_support PUBLIC -O0)

# Each folder of *_test.cpp files is one program, test_<folder>.
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM units REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_support)
  add_test(NAME ${folder} COMMAND test_${folder})
endforeach()
