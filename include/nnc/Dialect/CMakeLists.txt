nnc_tablegen(NNOps.td
  "NNDialect.h.inc -gen-dialect-decls -dialect=nn"
  "NNDialect.cpp.inc -gen-dialect-defs -dialect=nn"
  "NNEnums.h.inc -gen-enum-decls"
  "NNEnums.cpp.inc -gen-enum-defs"
  "NNAttributes.h.inc -gen-attrdef-decls -attrdefs-dialect=nn"
  "NNAttributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=nn"
  "NNTypes.h.inc -gen-typedef-decls -typedefs-dialect=nn"
  "NNTypes.cpp.inc -gen-typedef-defs -typedefs-dialect=nn"
  "NNOps.h.inc -gen-op-decls")
# One source for each group of ops keeps a rebuild short.
foreach(group Graph Compute Host Stage)
  nnc_tablegen(NN${group}Ops.td "NN${group}Ops.cpp.inc -gen-op-defs")
endforeach()
