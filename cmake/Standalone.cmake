# nnc-standalone is nnc relinked with MLIR's and LLVM's static archives, so that
# it runs where neither is installed. Nothing is compiled again.

# Appends to `libraries` what `target` links, other than MLIR and LLVM. Archives
# go in as plain files, since their targets would bring those two back.
function(nnc_collect_libraries target)
  get_target_property(direct ${target} LINK_LIBRARIES)
  foreach(library IN LISTS direct)
    if(library MATCHES "^(NNCOptions|MLIR|LLVM|direct-NOTFOUND)$"
       OR "$<TARGET_FILE:${library}>" IN_LIST libraries)
      continue()
    elseif(library MATCHES "^(NNC|lld)")
      list(APPEND libraries $<TARGET_FILE:${library}>)
      nnc_collect_libraries(${library})
    else()
      list(APPEND libraries ${library})
    endif()
  endforeach()
  set(libraries ${libraries} PARENT_SCOPE)
endfunction()

set(libraries)
nnc_collect_libraries(nnc)
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a
     ${LLVM_LIBRARY_DIR}/libPolly*.a)

# lld initialises every LLVM target. Empty functions keep the others out.
set(unused_targets ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_targets AArch64 ARM RISCV X86)
set(stubs "")
foreach(target IN LISTS unused_targets)
  foreach(part Target TargetInfo TargetMC AsmParser AsmPrinter Disassembler)
    string(APPEND stubs "void LLVMInitialize${target}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/UnusedTargets.c CONTENT "${stubs}")

add_executable(nnc-standalone EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:nnc> ${PROJECT_BINARY_DIR}/UnusedTargets.c)
add_dependencies(nnc-standalone nnc)
target_link_libraries(nnc-standalone PRIVATE ${libraries} ${archives}
  ${ZLIB_LIBRARY} ${zstd_LIBRARY})
target_link_options(nnc-standalone PRIVATE
  LINKER:--gc-sections,--as-needed,--strip-all,-z,pack-relative-relocs)
set_target_properties(nnc-standalone PROPERTIES
  LINKER_LANGUAGE CXX
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  INSTALL_RPATH $ORIGIN/../lib/nnc)
