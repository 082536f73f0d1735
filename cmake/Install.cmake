# What `cmake --install` and CPack lay out. Every path in it is relative, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(modules GLOBAL PROPERTY FERRULE_MODULES)
# The folders of libraries that are not the system's, such as CUDA's, stay on each module's search path.
set_target_properties(ferrule ${modules} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
    # A wheel holds no links and no headers, and Python trains in one process.
    list(REMOVE_ITEM modules ferrule-nccl)
    set_property(TARGET ferrule PROPERTY VERSION)
    install(TARGETS ferrule LIBRARY DESTINATION ferrule NAMELINK_SKIP)
    install(TARGETS ${modules} LIBRARY DESTINATION ferrule)
    return()
endif()

install(TARGETS ferrule EXPORT ferrule-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS ${modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ferrule TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ferrule RENAME copyright)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ferrule)
if(TARGET ferrule_cli)
    file(RELATIVE_PATH programs_to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(ferrule_cli PROPERTIES INSTALL_RPATH $ORIGIN/${programs_to_libraries})
    install(TARGETS ferrule_cli)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ferrule)
install(EXPORT ferrule-targets NAMESPACE ferrule:: DESTINATION ${package_folder})
write_basic_package_version_file(ferrule-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/ferrule-config.cmake ${PROJECT_BINARY_DIR}/ferrule-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pkgconfig_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ferrule.pc.in ferrule.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferrule.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_SOURCE_GENERATOR "")
    set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
    set(CPACK_PACKAGE_CONTACT "The Ferrule project" CACHE STRING "The maintainer that a .deb names")
    set(CPACK_PACKAGE_VENDOR "The Ferrule project")
    set(CPACK_PACKAGE_DESCRIPTION "The library for C++ and C, its back ends, its headers and the ferrule command.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianDependencies.cmake)
    include(CPack)
endif()
