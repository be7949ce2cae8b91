# The relocatable copy: `cmake --install` after building nnc-standalone. The
# runtime adds its own libraries and headers.

include(CMakePackageConfigHelpers)
include(Standalone)

install(TARGETS nnc-standalone RUNTIME_DEPENDENCY_SET bundled
        RUNTIME DESTINATION bin)
install(CODE [[
  set(bin "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin")
  file(RENAME "${bin}/nnc-standalone" "${bin}/nnc")]])
install(RUNTIME_DEPENDENCY_SET bundled
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|rt)\\.so"
        LIBRARY DESTINATION lib/nnc)
install(TARGETS nnc_runtime_standalone ARCHIVE DESTINATION lib)

# For find_package(nnc) and pkg-config. The build tree serves both as well.
set(package_dir ${PROJECT_BINARY_DIR}/lib/cmake/nnc)
foreach(script nncConfig.cmake nncCopyWeights.cmake)
  configure_file(cmake/package/${script} ${package_dir}/${script} COPYONLY)
endforeach()
write_basic_package_version_file(${package_dir}/nncConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(cmake/package/nnc.pc.in lib/pkgconfig/nnc.pc @ONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/cmake
        ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)

# A CMake project builds the runtime with its own toolchain.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/nnc)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/runtime
     ${PROJECT_BINARY_DIR}/share/nnc/runtime SYMBOLIC)
install(DIRECTORY runtime DESTINATION share/nnc)
if(NNC_ENABLE_VULKAN)
  foreach(folder vulkan vk_video)
    set(headers ${NNC_DEPS_PREFIX}/include/${folder})
    file(CREATE_LINK ${headers} ${PROJECT_BINARY_DIR}/share/nnc/${folder} SYMBOLIC)
    install(DIRECTORY ${headers} DESTINATION share/nnc FILES_MATCHING PATTERN *.h)
  endforeach()
endif()

install(FILES README.md CHANGELOG.md DESTINATION share/doc/nnc)
install(DIRECTORY docs examples DESTINATION share/doc/nnc)

# The licences of everything that is linked in or bundled.
set(licence_dir share/doc/nnc/licences)
foreach(package llvm-22-dev libmlir-22-dev liblld-22-dev libstb-dev libexif12)
  install(FILES /usr/share/doc/${package}/copyright
          DESTINATION ${licence_dir}/${package})
endforeach()
install(FILES /usr/share/common-licenses/Apache-2.0
        /usr/share/common-licenses/GPL-3 /usr/share/common-licenses/LGPL-2.1
        DESTINATION ${licence_dir})
install(DIRECTORY ${NNC_DEPS_PREFIX}/share/licenses/ DESTINATION ${licence_dir})
foreach(package libabseil libonnx libprotobuf libvulkan-headers libzlib
        spirv-tools zstd)
  file(GLOB record ${NNC_DEPS_PREFIX}/conda-meta/${package}-[0-9]*.json)
  if(record)
    file(READ ${record} facts)
    string(JSON unpacked GET "${facts}" extracted_package_dir)
    install(DIRECTORY ${unpacked}/info/licenses/
            DESTINATION ${licence_dir}/${package})
  endif()
endforeach()
