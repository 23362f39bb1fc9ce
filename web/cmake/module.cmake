# The C interface as bmod.wasm, with bmod.mjs to load it.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
list(FILTER api_sources EXCLUDE REGEX "/session\\.cpp$")  # the C++ interface
add_executable(bmod_web ${api_sources} web/src/engine/callbacks.cpp)
target_include_directories(bmod_web PRIVATE api/include)
target_compile_definitions(bmod_web PRIVATE BMOD_VERSION="${PROJECT_VERSION}")
target_link_libraries(bmod_web PRIVATE bmod_layers)
set_target_properties(bmod_web PROPERTIES OUTPUT_NAME bmod SUFFIX .mjs UNITY_BUILD_BATCH_SIZE 0)

# The kernel does most of the work of a draw, so in these the size of the download comes first.
foreach(unit lang_graph lang_values runtime_infer runtime_infer_optimise runtime_infer_quadrature runtime_infer_reduce
             runtime_infer_sample runtime_io runtime_query)
  target_compile_options(${unit} PRIVATE -Oz)
endforeach()

set(calls open close set run enter finish result_json page_connect page_entries page_style page_command page_preview page_serve)
list(TRANSFORM calls PREPEND _bmod_)
list(JOIN calls , calls)
target_link_options(bmod_web PRIVATE -Oz --no-entry -sENVIRONMENT=worker -sDYNAMIC_EXECUTION=0 -sFORCE_FILESYSTEM
                    -sEXPORTED_FUNCTIONS=_free,${calls} -sEXPORTED_RUNTIME_METHODS=FS,HEAPU8,UTF8ToString,stringToNewUTF8
                    -sSTACK_SIZE=16MB -sINITIAL_MEMORY=32MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=2GB)
