if(NNC_ENABLE_VULKAN)
  nnc_add_library(NNCCodeGenSPIRV NNCCodeGenCommon SPIRV-Tools-opt)
endif()
