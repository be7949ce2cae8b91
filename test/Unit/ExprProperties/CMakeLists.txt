nnc_add_tool(expr-properties NNCSupport)
