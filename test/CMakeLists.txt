configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
nnc_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})
