# The fuzzers need the coverage that the `fuzz` preset compiles in.
if(NOT NNC_SANITIZERS MATCHES fuzzer)
  return()
endif()

foreach(format Onnx Ncnn)
  string(TOLOWER nnc-fuzz-${format} fuzzer)
  add_executable(${fuzzer} ${format}Fuzzer.cpp Fuzzer.cpp)
  target_link_libraries(${fuzzer} PRIVATE NNCImport)
  target_precompile_headers(${fuzzer} REUSE_FROM NNCPrecompiled)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
