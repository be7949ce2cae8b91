add_subdirectory(Harness)
