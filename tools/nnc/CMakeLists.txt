find_library(NNC_STB_LIBRARY libstb.a REQUIRED)
find_library(NNC_EXIF_LIBRARY exif REQUIRED)

set(LLVM_TABLEGEN_EXE llvm-tblgen)
set(LLVM_TARGET_DEFINITIONS Options.td)
tablegen(LLVM Options.inc -gen-opt-parser-defs
  EXTRA_INCLUDES ${LLVM_INCLUDE_DIRS})

nnc_add_tool(nnc NNCDriver ${NNC_STB_LIBRARY} ${NNC_EXIF_LIBRARY})
add_custom_target(NNCCommandOptions DEPENDS ${TABLEGEN_OUTPUT})
add_dependencies(nnc NNCCommandOptions)
target_include_directories(nnc PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(nnc.cpp PROPERTIES
  COMPILE_DEFINITIONS NNC_VERSION="${PROJECT_VERSION}")
