# CPack runs this on the staged files. Its own search would make the package depend on all that any module links, CUDA
# and MPI included, though a module that cannot be loaded costs only its own device or provider.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
    return()
endif()

file(GLOB_RECURSE staged ${CPACK_TEMPORARY_DIRECTORY}/*)
# dpkg-shlibdeps insists on a source package around it.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")

# Sets `field` to the packages that the libraries whose names match `pattern` link, and any further arguments.
function(ferrule_find_packages field pattern)
    list(FILTER staged INCLUDE REGEX "/lib(${pattern})[.]so$")
    set(packages)
    if(staged)
        execute_process(COMMAND dpkg-shlibdeps -O --ignore-missing-info ${staged} OUTPUT_VARIABLE packages
            WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
        string(REPLACE "shlibs:Depends=" "" packages "${packages}")
        string(REPLACE ", " ";" packages "${packages}")
    endif()
    if(NOT field STREQUAL "DEPENDS")
        list(FILTER packages EXCLUDE REGEX "^lib(c6|fmt|gcc|gomp|stdc)")
    endif()
    list(APPEND packages ${ARGN})
    list(JOIN packages ", " packages)
    set(CPACK_DEBIAN_PACKAGE_${field} "${packages}" PARENT_SCOPE)
endfunction()

ferrule_find_packages(DEPENDS "ferrule|ferrule-cpu|ferrule-vulkan")
ferrule_find_packages(RECOMMENDS ferrule-onednn libvulkan1)
ferrule_find_packages(SUGGESTS ferrule-mpi)
