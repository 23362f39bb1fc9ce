find_package(Catch2 2 REQUIRED)
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

# The Catch2 units are one program, with a test for each file; a folder compiles as one. Their time is spent in the
# layers, so optimising them would only slow the build.
file(GLOB units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
add_executable(unit_tests catch_main.cpp ${units})
target_link_libraries(unit_tests PRIVATE Catch2::Catch2 cli bmod_api)
target_compile_definitions(unit_tests PRIVATE CATCH_CONFIG_FAST_COMPILE BMOD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(unit IN LISTS units)
  cmake_path(GET unit PARENT_PATH folder)
  set_source_files_properties(${unit} PROPERTIES UNITY_GROUP ${folder})
  cmake_path(GET unit STEM stem)
  add_test(NAME units/${stem} COMMAND unit_tests --filenames-as-tags --warn NoTests "[#${stem}]")
endforeach()

# These are built only so that the compiler and the linter see them.
file(GLOB fuzz_targets fuzz/*.cpp)
add_library(not_run OBJECT ${fuzz_targets} ../examples/embedding/visits.cpp)
target_link_libraries(not_run PRIVATE bmod_layers bmod_api)
set_target_properties(not_run PROPERTIES UNITY_BUILD OFF)

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*)
foreach(folder IN LISTS folders)
  set(flags)
  if(BMOD_SANITIZE AND folder MATCHES "hard|gaussian")
    set(flags -- --time-limit 1000)  # the sanitizers slow these by tens of times
  endif()
  add_test(NAME ${folder} COMMAND ${PYTHON} -B check_cases.py $<TARGET_FILE:bmod> ${folder} ${flags}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT BMOD_SANITIZED=${BMOD_SANITIZE})
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS scripts/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM stem)
  add_test(NAME scripts/${stem} COMMAND ${PYTHON} -B -m unittest ${stem} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
  set_tests_properties(scripts/${stem} PROPERTIES ENVIRONMENT "BMOD=$<TARGET_FILE:bmod>;BMOD_SANITIZED=${BMOD_SANITIZE}")
  if(stem MATCHES install)
    set_tests_properties(scripts/${stem} PROPERTIES LABELS install)
  endif()
endforeach()

set_tests_properties(scripts/test_batch scripts/test_command_line scripts/test_prompt units/files_test units/interface_test
                     units/program_test PROPERTIES LABELS threads)
