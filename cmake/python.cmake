# The Python package: in a wheel under scikit-build-core, and otherwise, by the target
# python_package, in <build>/python, from where PYTHONPATH imports it.

option(TENONRT_PYTHON "Build the Python package, which needs Cython 3.1" OFF)
if(NOT TENONRT_PYTHON AND NOT SKBUILD)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(python_source ${PROJECT_SOURCE_DIR}/python)
set(python_build ${PROJECT_BINARY_DIR}/python)
# The extension modules, the library and the program lie side by side here.
set(native tenonrt/_native)

add_custom_target(python_package ALL)

file(GLOB declarations CONFIGURE_DEPENDS ${python_source}/${native}/*.pxd)
set(directives auto_pickle=False,autotestdict=False,binding=False,embedsignature=True,embedsignature.format=clinic)

function(add_extension_module source)
  get_filename_component(name ${source} NAME_WE)
  set(generated ${PROJECT_BINARY_DIR}/cython/${name}.c)
  add_custom_command(OUTPUT ${generated} DEPENDS ${source} ${declarations}
    COMMAND Python::Interpreter -m cython -3 -X ${directives} -X emit_code_comments=False
      -I . ${native}/${name}.pyx -o ${generated}
    WORKING_DIRECTORY ${python_source} COMMENT "Translating ${name}.pyx" VERBATIM)

  add_library(python_${name} MODULE ${generated})
  target_compile_definitions(python_${name} PRIVATE Py_LIMITED_API=0x030B0000)
  target_compile_options(python_${name} PRIVATE $<$<CONFIG:Release>:-Os> -fno-strict-aliasing -fwrapv
    -Werror=incompatible-pointer-types -Werror=implicit-function-declaration)
  target_link_libraries(python_${name} PRIVATE tenonrt Python::Module)
  set_target_properties(python_${name} PROPERTIES
    OUTPUT_NAME ${name} PREFIX "" SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${python_build}/${native}
    INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(python_package python_${name})
  if(SKBUILD)
    install(TARGETS python_${name} DESTINATION ${native} COMPONENT python)
  endif()
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/cython)
file(GLOB modules CONFIGURE_DEPENDS ${python_source}/${native}/*.pyx)
foreach(source ${modules})
  add_extension_module(${source})
endforeach()

if(SKBUILD)
  install(TARGETS tenonrt tenonrt_cli DESTINATION ${native} COMPONENT python)
  return()
endif()

# Links, so that an edit to a .py file needs no build.
file(GLOB_RECURSE stale ${python_build}/*.py ${python_build}/*.pyi)
if(stale)
  file(REMOVE ${stale})
endif()
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${python_source}
  ${python_source}/*.py ${python_source}/*.pyi ${python_source}/py.typed)
foreach(file ${files})
  get_filename_component(folder ${python_build}/${file} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${python_source}/${file} ${python_build}/${file} SYMBOLIC)
endforeach()

add_dependencies(python_package tenonrt_cli)
foreach(target tenonrt tenonrt_cli)
  add_custom_command(TARGET python_package POST_BUILD VERBATIM COMMAND ${CMAKE_COMMAND} -E create_symlink
    $<TARGET_FILE:${target}> ${python_build}/${native}/$<TARGET_FILE_NAME:${target}>)
endforeach()
