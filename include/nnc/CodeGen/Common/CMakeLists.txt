nnc_tablegen(CommonPasses.td "CommonPasses.h.inc -gen-pass-decls -name CodeGen")
