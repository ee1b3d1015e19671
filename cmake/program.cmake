# The tenonrt program. It sees only the public headers, and looks for the library beside itself.

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(tenonrt_cli ${program_sources})
target_include_directories(tenonrt_cli PRIVATE cli)
target_compile_definitions(tenonrt_cli PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(tenonrt_cli PRIVATE tenonrt tenonrt_warnings)
set_target_properties(tenonrt_cli PROPERTIES
  OUTPUT_NAME tenonrt BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN")
