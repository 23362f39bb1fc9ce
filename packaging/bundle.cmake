# The target `bundle` fills bundle/ with what the wheel and the R package hold. It links the ordinary objects again,
# so that the library and the program look for the libraries that they need beside themselves.
set(bundle ${PROJECT_BINARY_DIR}/bundle)

add_library(bundled_library MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:bmod_api>)
target_link_libraries(bundled_library PRIVATE bmod_layers)
set_target_properties(bundled_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${bundle}/library)

add_executable(bundled_program EXCLUDE_FROM_ALL $<TARGET_OBJECTS:bmod>)
target_link_libraries(bundled_program PRIVATE cli)
set_target_properties(bundled_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${bundle}/program)

add_dependencies(bundled_library bmod_api)
add_dependencies(bundled_program bmod)
foreach(target bundled_library bundled_program)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME bmod LINKER_LANGUAGE CXX BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN")
  # The old kind of search path also serves the libraries that those need.
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:--strip-all)
endforeach()

if(BMOD_TESTS AND NOT BMOD_SANITIZE)
  set(when ALL)
endif()
add_custom_target(bundle ${when}
  COMMAND ${CMAKE_COMMAND} -Dbundle=${bundle} -Dlibrary=$<TARGET_FILE:bmod_api> -Dprogram=$<TARGET_FILE:bmod>
          -P ${CMAKE_CURRENT_LIST_DIR}/fill_bundle.cmake
  VERBATIM)
add_dependencies(bundle bundled_library bundled_program)
