set(tool ${PROJECT_SOURCE_DIR}/tools/nnc)
nnc_add_tool(nnc-numerical NNCDriver)
target_sources(nnc-numerical PRIVATE ${tool}/Session.cpp
  ${tool}/Tensors/Compare.cpp ${tool}/Tensors/Formats.cpp ${tool}/Tensors/Npy.cpp)
target_include_directories(nnc-numerical PRIVATE ${tool})
