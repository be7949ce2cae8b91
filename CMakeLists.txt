cmake_minimum_required(VERSION 3.25)
project(nnc VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

option(NNC_ENABLE_VULKAN "Build the Vulkan code generator and runtime" ON)

include(Dependencies)
include(AddNNC)

add_subdirectory(runtime)
add_subdirectory(include/nnc)
add_subdirectory(lib)
nnc_add_subdirectories(tools)
add_subdirectory(test)
add_subdirectory(python)
include(Install)
