nnc_add_tool(nnc-import-fuzzer NNCImport)
set_target_properties(nnc-import-fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_options(nnc-import-fuzzer PRIVATE -fsanitize=fuzzer)
