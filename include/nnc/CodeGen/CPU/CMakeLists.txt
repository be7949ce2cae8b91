nnc_tablegen(CPUPasses.td "CPUPasses.h.inc -gen-pass-decls -name CPU")
