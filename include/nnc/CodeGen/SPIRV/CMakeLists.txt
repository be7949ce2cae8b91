nnc_tablegen(SPIRVPasses.td "SPIRVPasses.h.inc -gen-pass-decls -name SPIRV")
