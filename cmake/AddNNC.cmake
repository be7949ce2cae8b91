# How the compiler's libraries and tools are built.

set(NNC_SANITIZERS "" CACHE STRING "A value for -fsanitize=, or empty")

add_library(NNCOptions INTERFACE)
target_include_directories(NNCOptions INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
target_include_directories(NNCOptions SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_compile_options(NNCOptions INTERFACE
  -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
  -Wno-sign-compare -Wno-deprecated-declarations
  "SHELL:-Xclang -fno-pch-timestamp")
target_link_libraries(NNCOptions INTERFACE MLIR LLVM)
if(NNC_SANITIZERS)
  target_compile_options(NNCOptions INTERFACE
    -fsanitize=${NNC_SANITIZERS} -gline-tables-only)
  target_link_options(NNCOptions INTERFACE -fsanitize=${NNC_SANITIZERS})
endif()

# The precompiled header takes a small pass from seven seconds to one. It holds
# its own sources and commands do not name them, so clones with the same
# precompiled file share ccache's work.
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
list(APPEND CMAKE_CXX_COMPILE_OPTIONS_CREATE_PCH
  -Xclang -fmodules-embed-all-files)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(NNCPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_link_libraries(NNCPrecompiled PRIVATE NNCOptions)
target_precompile_headers(NNCPrecompiled PRIVATE
  ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

add_custom_target(NNCGenerated)

# Runs mlir-tblgen on `source` once for each "output;flags..." that follows.
function(nnc_tablegen source)
  set(LLVM_TARGET_DEFINITIONS ${source})
  foreach(job IN LISTS ARGN)
    separate_arguments(job)
    mlir_tablegen(${job} EXTRA_INCLUDES
      ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  endforeach()
  string(MAKE_C_IDENTIFIER NNCGenerate_${source} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(NNCGenerated ${target})
endfunction()

function(nnc_configure_target name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  target_sources(${name} PRIVATE ${sources})
  target_link_libraries(${name} PUBLIC NNCOptions ${ARGN})
  target_precompile_headers(${name} REUSE_FROM NNCPrecompiled)
  add_dependencies(${name} NNCGenerated)
  # Lets a library compile while those that it links are still building.
  set_target_properties(${name} PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endfunction()

# A library or a tool made of every source under the current folder, linked
# with the remaining arguments.
function(nnc_add_library name)
  add_library(${name} STATIC)
  nnc_configure_target(${name} ${ARGN})
endfunction()

function(nnc_add_tool name)
  add_executable(${name})
  nnc_configure_target(${name} ${ARGN})
endfunction()

# Adds each folder of `parent` that has a CMakeLists.txt.
function(nnc_add_subdirectories parent)
  file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
