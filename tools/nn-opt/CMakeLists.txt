nnc_add_tool(nn-opt NNCDriver)
