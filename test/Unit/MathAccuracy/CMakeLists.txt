nnc_add_tool(math-accuracy NNCCodeGenCommon NNCEvaluate)
