# The Debian packages. Each gets a CPack configuration, NAME.cpack, which `./dev package` runs.

set(maintainer "opscope maintainers <maintainers@${domain}>")

# debian_package(NAME SUMMARY): the install component NAME, and NAME-debian, which only a package gets.
function(debian_package name summary)
  configure_file(debian/changelog.in ${name}/changelog @ONLY)
  add_custom_command(OUTPUT ${name}/changelog.gz DEPENDS ${made}/${name}/changelog COMMAND gzip -9nkf ${name}/changelog)
  add_custom_target(${name}_changelog ALL DEPENDS ${name}/changelog.gz)
  install(FILES debian/copyright ${made}/${name}/changelog.gz DESTINATION share/doc/${name}
    COMPONENT ${name}-debian EXCLUDE_FROM_ALL)

  set(CPACK_GENERATOR DEB)
  set(CPACK_OUTPUT_CONFIG_FILE ${made}/${name}.cpack)
  set(CPACK_INSTALL_CMAKE_PROJECTS ${CMAKE_BINARY_DIR} opscope ${name} / ${CMAKE_BINARY_DIR} opscope ${name}-debian /)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_PACKAGE_NAME ${name})
  set(CPACK_PACKAGE_CONTACT ${maintainer})
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${summary})
  file(READ debian/${name}.txt CPACK_DEBIAN_PACKAGE_DESCRIPTION)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endfunction()

block()
  # dpkg-shlibdeps sees only what is linked. These hold what is loaded later: Qt's platforms, WebP and TIFF,
  # Graphviz's dot, and the font whose widths the boxes are sized for.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, qt6-image-formats-plugins, graphviz, fonts-liberation")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "fonts-inter, qt6-wayland")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "opscope-cuda")
  # Under /usr, Debian's zsh does not look in site-functions.
  install(FILES ${made}/_opscope DESTINATION share/zsh/vendor-completions COMPONENT opscope-debian EXCLUDE_FROM_ALL)
  debian_package(opscope "desktop debugger for neural-network graphs")
endblock()

if(TARGET opscope_cuda_plugin)
  find_package(CUDAToolkit REQUIRED QUIET)
  # The toolkit is seldom a package that dpkg-shlibdeps knows. These are cuBLAS's names at NVIDIA and in Debian.
  set(major ${CUDAToolkit_VERSION_MAJOR})
  set(cublas "libcublas-${major}-${CUDAToolkit_VERSION_MINOR} | libcublas.so.${major} | libcublas${major}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "opscope (= ${PROJECT_VERSION}), ${cublas}")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CUDAToolkit_LIBRARY_DIR})
  install(FILES debian/opscope-cuda.lintian DESTINATION share/lintian/overrides RENAME opscope-cuda
    COMPONENT opscope-cuda-debian EXCLUDE_FROM_ALL)
  debian_package(opscope-cuda "NVIDIA GPU support for opscope")
endif()
