# Copies into the bundle the shared libraries that it needs, but for the C and C++ runtimes, and the licences.
function(copy_needs part)
  file(GET_RUNTIME_DEPENDENCIES ${ARGN} RESOLVED_DEPENDENCIES_VAR needs
       PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libm|libdl|librt|libpthread|libgcc_s|libstdc\\+\\+)\\.so")
  foreach(need IN LISTS needs)
    cmake_path(GET need FILENAME name)
    configure_file(${need} ${bundle}/${part}/${name} COPYONLY)
  endforeach()
endfunction()

copy_needs(library LIBRARIES ${library})
copy_needs(program EXECUTABLES ${program})

configure_file(${CMAKE_CURRENT_LIST_DIR}/../LICENSE ${bundle}/licenses/bmod COPYONLY)
foreach(package libboost-dev libbsd-dev libcli11-dev libedit-dev libeigen3-dev libfast-float-dev libfmt-dev libhwy-dev
                libmd-dev libncurses-dev libsimdjson-dev libutf8proc-dev robin-map-dev tao-pegtl-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)  # a slim image has none
    configure_file(/usr/share/doc/${package}/copyright ${bundle}/licenses/${package} COPYONLY)
  endif()
endforeach()
