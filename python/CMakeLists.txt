# Lays out an importable package in python/ of the build tree, if there is a
# Python with NumPy.

if(EXISTS ${cache_home}/nnc/test-venv/bin/python)
  set(Python3_EXECUTABLE ${cache_home}/nnc/test-venv/bin/python CACHE FILEPATH "")
endif()
find_package(Python3 3.11 QUIET COMPONENTS Interpreter Development.Module NumPy)
if(NOT Python3_FOUND)
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/nnc)
add_library(nnc-python MODULE Runtime.cpp)
target_include_directories(nnc-python PRIVATE ../runtime/include)
target_link_libraries(nnc-python PRIVATE Python3::Module Python3::NumPy)
target_compile_options(nnc-python PRIVATE -Wall -O2)
set_target_properties(nnc-python PROPERTIES
  PREFIX "" OUTPUT_NAME _runtime.abi3 LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} nnc/*.py)
foreach(source IN LISTS sources)
  configure_file(${source} ${source} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${package}/toolchain)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/toolchain/bin SYMBOLIC)
