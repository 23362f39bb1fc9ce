# The target `bundle` fills bundle/ with what the wheel and the R package hold: the library, the program and the licences.
set(bundle ${PROJECT_BINARY_DIR}/bundle)

# It is linked again to lose its versioned name, by which R would look for it.
add_library(bundled_library MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:bmod_api>)
target_link_libraries(bundled_library PRIVATE bmod_layers)
target_link_options(bundled_library PRIVATE LINKER:--strip-all)
set_target_properties(bundled_library PROPERTIES OUTPUT_NAME bmod LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${bundle}/library)
add_dependencies(bundled_library bmod_api)

if(BMOD_TESTS AND NOT BMOD_SANITIZE)
  set(when ALL)
endif()
add_custom_target(bundle ${when}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${bundle}/program
  COMMAND ${CMAKE_STRIP} -o ${bundle}/program/bmod $<TARGET_FILE:bmod>
  VERBATIM)
add_dependencies(bundle bmod bundled_library)

configure_file(LICENSE ${bundle}/licenses/bmod COPYONLY)
foreach(package libboost-dev libbsd-dev libcli11-dev libedit-dev libeigen3-dev libfast-float-dev libfmt-dev libhwy-dev
                libmd-dev libncurses-dev libutf8proc-dev nlohmann-json3-dev robin-map-dev tao-pegtl-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)  # a slim image has none
    configure_file(/usr/share/doc/${package}/copyright ${bundle}/licenses/${package} COPYONLY)
  endif()
endforeach()
