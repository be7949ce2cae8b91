if(NOT NNC_ENABLE_VULKAN)
  return()
endif()

# The tests take the loader, lavapipe and the validation layer from the prefix.
# Its whole library folder cannot go on the search path, since it holds another
# LLVM.
set(support ${CMAKE_CURRENT_BINARY_DIR}/support)
file(MAKE_DIRECTORY ${support})
foreach(library libvulkan.so.1 libstdc++.so.6 libgcc_s.so.1)
  file(CREATE_LINK ${NNC_DEPS_PREFIX}/lib/${library} ${support}/${library}
       SYMBOLIC)
endforeach()
set(manifest VkLayer_khronos_validation.json)
file(READ ${NNC_DEPS_PREFIX}/share/vulkan/explicit_layer.d/${manifest} layer)
string(JSON layer SET "${layer}" layer library_path
       "\"${NNC_DEPS_PREFIX}/lib/libVkLayer_khronos_validation.so\"")
file(WRITE ${support}/${manifest} "${layer}")

find_program(NNC_SPIRV_AS spirv-as REQUIRED)
foreach(kernel step to-image from-image)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/${kernel}.spvasm)
  set(binary ${CMAKE_CURRENT_BINARY_DIR}/${kernel}.spv)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  execute_process(
    COMMAND ${NNC_SPIRV_AS} --target-env vulkan1.1 ${source} -o ${binary}
    COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${binary} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
  file(CONFIGURE OUTPUT ${kernel}.inc CONTENT ${bytes})
endforeach()

add_library(VulkanTestModel OBJECT Inputs/Model.cpp)
set_target_properties(VulkanTestModel PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(VulkanTestModel PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(VulkanTestModel PUBLIC nnc_runtime_standalone)

add_library(vulkan-test-model MODULE)
target_link_libraries(vulkan-test-model PRIVATE VulkanTestModel)

add_executable(vulkan-test Inputs/Driver.cpp Inputs/Harness.cpp
               Inputs/Lifetime.cpp Inputs/Running.cpp)
target_link_libraries(vulkan-test PRIVATE VulkanTestModel)
target_link_options(vulkan-test PRIVATE -Wl,--wrap=posix_memalign,--wrap=free)
add_dependencies(vulkan-test vulkan-test-model)

add_executable(create-pipelines Inputs/CreatePipelines.cpp)
target_link_libraries(create-pipelines PRIVATE nnc_runtime_standalone)

foreach(tool vulkan-test create-pipelines)
  target_include_directories(${tool} PRIVATE ${PROJECT_SOURCE_DIR}/runtime/lib)
  target_include_directories(${tool} SYSTEM PRIVATE ${NNC_VULKAN_INCLUDE_DIR})
endforeach()
set_target_properties(
  vulkan-test vulkan-test-model create-pipelines
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${support}
             LIBRARY_OUTPUT_DIRECTORY ${support})
