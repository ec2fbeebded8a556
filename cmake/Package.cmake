# One Debian package of everything that is installed: run cpack in the build folder.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Tarn developers")
set(CPACK_PACKAGE_DESCRIPTION
    "A C library that runtimes link to manage host and GPU memory, with its headers and commands.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps cannot see what is loaded at run time.
if(TARN_HAS_HWLOC)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libhwloc15)
endif()
if(TARN_HAS_LEVEL_ZERO)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS libze1)
endif()

include(CPack)
