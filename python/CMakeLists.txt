if(Python3_EXECUTABLE AND NOT Python_EXECUTABLE)
    set(Python_EXECUTABLE ${Python3_EXECUTABLE})
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(fmt REQUIRED)

# nanobind's own sources are none of the linter's business.
set(export_commands ${CMAKE_EXPORT_COMPILE_COMMANDS})
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
ferrule_sources(sources src src/operators)
nanobind_add_module(ferrule_python STABLE_ABI PROTECT_STACK NB_SUPPRESS_WARNINGS NB_DOMAIN ferrule ${sources})
ferrule_configure(ferrule_python)
target_include_directories(ferrule_python PRIVATE src)
target_link_libraries(ferrule_python PRIVATE ferrule::ferrule fmt::fmt-header-only)

# The whole package, which works where it lies: PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ferrule)
set_target_properties(ferrule_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
    INSTALL_RPATH $ORIGIN EXPORT_COMPILE_COMMANDS "${export_commands}")
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ferrule/*.py ferrule/py.typed)
foreach(file ${files})
    configure_file(${file} ${file} COPYONLY)
endforeach()

file(MAKE_DIRECTORY ${package}/_native)
nanobind_add_stub(ferrule_python_stub MODULE ferrule._native OUTPUT ${package}/_native/__init__.pyi
    PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS ferrule_python)
nanobind_add_stub(ferrule_python_nn_stub MODULE ferrule._native._nn OUTPUT ${package}/_native/_nn.pyi
    PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS ferrule_python)

if(SKBUILD)
    install(TARGETS ferrule_python LIBRARY DESTINATION ferrule)
    install(DIRECTORY ${package}/_native DESTINATION ferrule)
endif()
