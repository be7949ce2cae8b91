nnc_add_library(NNCDriver
  NNCImport NNCCodeGenCommon NNCCodeGenCPU nnc_runtime lldELF lldCommon)

if(NNC_ENABLE_OPENMP)
  set_source_files_properties(Installed.cpp PROPERTIES
    COMPILE_DEFINITIONS NNC_OPENMP_LIBRARY="${NNC_OPENMP_LIBRARY}")
endif()

if(NNC_ENABLE_VULKAN)
  target_link_libraries(NNCDriver PUBLIC NNCCodeGenSPIRV)
endif()
