# MLIR, LLVM and lld come from Debian; ONNX, SPIRV-Tools and the Vulkan headers
# from one conda-forge prefix in the user's cache folder.

if(DEFINED ENV{XDG_CACHE_HOME})
  set(cache_home $ENV{XDG_CACHE_HOME})
else()
  set(cache_home $ENV{HOME}/.cache)
endif()
set(NNC_DEPS_PREFIX ${cache_home}/nnc/deps CACHE PATH
  "The prefix that holds libonnx and SPIRV-Tools")

# The prefix is in the rpath, so its copies of these are the ones that load.
set(ZLIB_LIBRARY ${NNC_DEPS_PREFIX}/lib/libz.so.1)
set(zstd_LIBRARY ${NNC_DEPS_PREFIX}/lib/libzstd.so)

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(LLD REQUIRED CONFIG HINTS ${LLVM_LIBRARY_DIR}/cmake/lld)

# Only now: the prefix has an LLVM of its own, which lavapipe uses.
list(APPEND CMAKE_PREFIX_PATH ${NNC_DEPS_PREFIX})
find_package(Protobuf REQUIRED CONFIG)
find_package(ONNX REQUIRED CONFIG)
if(NNC_ENABLE_VULKAN)
  find_package(SPIRV-Tools-opt REQUIRED CONFIG)
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env
    CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    ${CCACHE})
endif()
