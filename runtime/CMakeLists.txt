# The runtime builds as part of nnc, or alone with any C++20 compiler.
cmake_minimum_required(VERSION 3.21)
project(nnc_runtime LANGUAGES CXX)

include(GNUInstallDirs)

find_path(NNC_VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
set(has_vulkan_headers OFF)
if(NNC_VULKAN_INCLUDE_DIR)
  set(has_vulkan_headers ON)
endif()
set(has_openmp OFF)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" OR MINGW)
  set(has_openmp ON)
endif()

option(NNC_ENABLE_VULKAN "Run models on Vulkan" ${has_vulkan_headers})
option(NNC_ENABLE_OPENMP "Take CPU threads from OpenMP" ${has_openmp})
option(NNC_RUNTIME_SHARED "Make nnc_runtime a shared library" OFF)
set(NNC_OPENMP_LIBRARY gomp CACHE STRING "The OpenMP library to link")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)

# A C compiler must be able to link the result, so nothing may call into the C++
# library.
if(MSVC)
  add_compile_options(/GR- /EHs-c-)
  add_compile_definitions(_HAS_EXCEPTIONS=0 _CRT_SECURE_NO_WARNINGS)
else()
  # A project that names no build type still wants its models fast.
  add_compile_options(-fno-exceptions -fno-rtti -ffunction-sections
                      -fdata-sections -U_GLIBCXX_ASSERTIONS -Wall -Wextra
                      $<$<OR:$<CONFIG:Release>,$<CONFIG:>>:-O2>)
endif()
include_directories(include lib)

file(GLOB sources CONFIGURE_DEPENDS lib/*.cpp lib/CPU/*.cpp lib/System/*.cpp)
file(GLOB vulkan_sources CONFIGURE_DEPENDS lib/Vulkan/*.cpp)
add_library(nnc_runtime_objects OBJECT ${sources})
if(NNC_ENABLE_VULKAN)
  target_sources(nnc_runtime_objects PRIVATE ${vulkan_sources})
  target_include_directories(nnc_runtime_objects SYSTEM
                             PRIVATE ${NNC_VULKAN_INCLUDE_DIR})
  set(definitions NNC_ENABLE_VULKAN)
endif()
if(NNC_RUNTIME_SHARED)
  target_compile_definitions(nnc_runtime_objects PRIVATE NNC_BUILDING_SHARED)
endif()

function(nnc_add_runtime name kind threads)
  add_library(${name} ${kind} $<TARGET_OBJECTS:nnc_runtime_objects>
                              lib/Threads/${threads}.cpp)
  target_include_directories(
    ${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_definitions(${name} INTERFACE ${definitions})
  if(threads STREQUAL "OpenMP")
    target_link_libraries(${name} PRIVATE ${NNC_OPENMP_LIBRARY})
  endif()
  if(MINGW AND kind STREQUAL "SHARED")
    # Otherwise the DLL needs GCC's own DLLs beside it.
    target_link_options(${name} PRIVATE -static)
  endif()
  if(UNIX AND NOT APPLE)
    # Generated kernels may call the maths library.
    target_link_libraries(${name} PUBLIC m PRIVATE ${CMAKE_DL_LIBS} -pthread)
  endif()
  install(TARGETS ${name} EXPORT nnc ARCHIVE DESTINATION lib
          LIBRARY DESTINATION lib)
endfunction()

set(kind STATIC)
if(NNC_RUNTIME_SHARED)
  set(kind SHARED)
endif()
if(NNC_ENABLE_OPENMP)
  nnc_add_runtime(nnc_runtime ${kind} OpenMP)
else()
  nnc_add_runtime(nnc_runtime ${kind} Native)
endif()

install(DIRECTORY include/ TYPE INCLUDE)

if(TARGET NNCOptions)
  # What the compiler puts into a self-contained shared library.
  nnc_add_runtime(nnc_runtime_standalone STATIC Native)
  add_dependencies(nnc_runtime nnc_runtime_standalone)

  # The build tree has the layout of an installed copy.
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       include/nnc/*)
  foreach(header ${headers})
    configure_file(${header} ${CMAKE_BINARY_DIR}/${header} COPYONLY)
  endforeach()
endif()
