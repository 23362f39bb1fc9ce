# What the library needs under Emscripten, in place of the packages that a native build finds.
set(BMOD_TOOLCHAIN "" CACHE PATH "The folder that web/toolchain.sh fills")
enable_language(C)

set(target_options -fwasm-exceptions -msimd128 -Wno-version-check)
add_compile_options(${target_options})
add_link_options(${target_options})
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
# The page's size counts, so only the kernel's routines are built for speed. The linker optimises the units together.
set(CMAKE_CXX_FLAGS_RELEASE "-Oz -DNDEBUG")
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-flto>)
set(hot_option -Os)
set_source_files_properties(runtime/kernel/routines.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-lto")

# Links to just these, since the rest of /usr/include is glibc's.
set(headers ${PROJECT_BINARY_DIR}/include)
set(library_sources ${BMOD_TOOLCHAIN}/sources)
file(MAKE_DIRECTORY ${headers})
foreach(path /usr/include/boost /usr/include/eigen3/Eigen /usr/include/eigen3/unsupported /usr/include/fast_float
        /usr/include/tao /usr/include/tsl ${BMOD_TOOLCHAIN}/compiler/include/hwy /usr/include/fmt /usr/include/nlohmann
        ${library_sources}/utf8proc/utf8proc.h)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${headers}/${name} SYMBOLIC)
endforeach()

add_library(third_party STATIC ${library_sources}/utf8proc/utf8proc.c)
target_include_directories(third_party SYSTEM PUBLIC ${headers})
target_compile_options(third_party PRIVATE -w -Os)
# Boost does not know this platform's threads, and there are none.
target_compile_definitions(third_party PUBLIC BOOST_DISABLE_THREADS)
set_target_properties(third_party PROPERTIES UNITY_BUILD OFF)
target_link_libraries(bmod_dependencies INTERFACE third_party)
