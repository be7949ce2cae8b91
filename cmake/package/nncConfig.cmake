# find_package(nnc) gives the compiler nnc::nnc, the library nnc::runtime and
# the function nnc_add_model.

if(TARGET nnc::nnc)
  return()
endif()
cmake_policy(VERSION 3.21...3.25)

get_filename_component(nnc_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_executable(nnc::nnc IMPORTED GLOBAL)
set_target_properties(nnc::nnc PROPERTIES
  IMPORTED_LOCATION "${nnc_PREFIX}/bin/nnc")

# The runtime is built from source, so that it follows the project's toolchain.
if(EXISTS "${nnc_PREFIX}/share/nnc/vulkan")
  set(NNC_VULKAN_INCLUDE_DIR "${nnc_PREFIX}/share/nnc" CACHE PATH
    "The folder that holds vulkan/vulkan_core.h")
endif()
enable_language(CXX)
add_subdirectory("${nnc_PREFIX}/share/nnc/runtime"
                 "${CMAKE_BINARY_DIR}/nnc-runtime" EXCLUDE_FROM_ALL)
add_library(nnc::runtime ALIAS nnc_runtime)

# The platform that the project's compiler targets.
function(_nnc_get_triple result)
  if(CMAKE_CXX_COMPILER_TARGET)
    set(triple ${CMAKE_CXX_COMPILER_TARGET})
  else()
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -dumpmachine
      OUTPUT_VARIABLE triple OUTPUT_STRIP_TRAILING_WHITESPACE
      COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(${result} ${triple} PARENT_SCOPE)
endfunction()

# Suits both forms of target_link_libraries, which a target may not mix.
function(_nnc_link target library)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               "$<LINK_ONLY:${library}>")
endfunction()

# The header would clash with another model's, or hide one of the system's.
function(_nnc_check_name target name)
  get_property(taken TARGET ${target} PROPERTY NNC_MODELS)
  if(name IN_LIST taken)
    message(FATAL_ERROR "nnc_add_model: ${target} already has a model called "
                        "'${name}'; give another NAME")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY NNC_MODELS ${name})
  foreach(folder IN LISTS CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    if(EXISTS "${folder}/${name}.h")
      message(WARNING "nnc_add_model: the model's header hides "
                      "${folder}/${name}.h; give another NAME")
    endif()
  endforeach()
endfunction()

# The runtime looks for a weights file beside the program or library.
function(_nnc_copy_weights target object)
  # CMake lets only a target's own folder add a step to it.
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    return()
  endif()
  cmake_path(REPLACE_EXTENSION object LAST_ONLY weights OUTPUT_VARIABLE file)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND "${CMAKE_COMMAND}" "-Dfile=${file}" "-Dfolder=$<TARGET_FILE_DIR:${target}>"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/nncCopyWeights.cmake"
    VERBATIM)
endfunction()

# nnc_add_model(<target> <model> [NAME prefix] [TARGET cpu|vulkan]
#               [PRECISION fp32|fp16|bf16] [TRIPLE triple] [CPU name...]
#               [SHAPE name=1x3...] [DIM name=n...] [OPTIONS flag...])
#
# Compiles <model> whenever it changes, links it and the runtime into <target>,
# and puts <prefix>.h on the include path. <model> may also be an object or a
# static library that was compiled elsewhere, with its header beside it.
function(nnc_add_model target model)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NAME;TARGET;PRECISION;TRIPLE"
                        "CPU;SHAPE;DIM;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "nnc_add_model: unknown: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(ABSOLUTE_PATH model NORMALIZE)

  if(model MATCHES "\\.(o|obj|a|lib)$")
    if(ARGN)
      message(WARNING "nnc_add_model: ${model} is compiled already, so "
                      "these have no effect: ${ARGN}")
    endif()
    cmake_path(GET model PARENT_PATH folder)
    if(model MATCHES "\\.(o|obj)$")
      target_sources(${target} PRIVATE "${model}")
    else()
      _nnc_link(${target} "${model}")
    endif()
    _nnc_link(${target} nnc::runtime)
    target_include_directories(${target} PRIVATE "${folder}")
    _nnc_copy_weights(${target} "${model}")
    return()
  endif()

  if(NOT arg_NAME)
    cmake_path(GET model STEM LAST_ONLY stem)
    string(MAKE_C_IDENTIFIER "${stem}" arg_NAME)
  endif()
  _nnc_check_name(${target} ${arg_NAME})
  if(NOT arg_TRIPLE)
    _nnc_get_triple(arg_TRIPLE)
  endif()
  # The program goes to other machines, so it never assumes this one's CPU.
  if(NOT arg_CPU AND NOT arg_TARGET STREQUAL "vulkan"
     AND arg_TRIPLE MATCHES "^x86_64")
    set(arg_CPU x86-64-v4 x86-64-v3 x86-64)
  endif()
  set(flags ${arg_OPTIONS})
  foreach(keyword TARGET PRECISION TRIPLE CPU SHAPE DIM)
    string(TOLOWER ${keyword} option)
    list(TRANSFORM arg_${keyword} PREPEND --${option}=)
    list(APPEND flags ${arg_${keyword}})
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-models")
  set(object "${folder}/${arg_NAME}${CMAKE_CXX_OUTPUT_EXTENSION}")
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(
    OUTPUT "${object}" "${folder}/${arg_NAME}.h"
    COMMAND nnc::nnc compile "${model}" -o "${object}" --quiet
            --depfile "${object}.d" ${flags}
    DEPENDS nnc::nnc "${model}"
    DEPFILE "${object}.d"
    COMMENT "Compiling model ${arg_NAME}"
    VERBATIM)
  # A rule runs only for a target of its own folder.
  get_target_property(home ${target} SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    add_custom_target(${target}-${arg_NAME} DEPENDS "${object}")
    add_dependencies(${target} ${target}-${arg_NAME})
    set_source_files_properties("${object}" "${folder}/${arg_NAME}.h"
      TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
  endif()
  target_sources(${target} PRIVATE "${object}" "${folder}/${arg_NAME}.h")
  _nnc_link(${target} nnc::runtime)
  target_include_directories(${target} PRIVATE "${folder}")
  _nnc_copy_weights(${target} "${object}")
endfunction()
