# How every target of this project is built. Nothing here touches a parent project's flags.

function(ferrule_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    set_target_properties(${target} PROPERTIES
        CXX_EXTENSIONS OFF
        CXX_VISIBILITY_PRESET hidden
        VISIBILITY_INLINES_HIDDEN ON
        POSITION_INDEPENDENT_CODE ON
        UNITY_BUILD_MODE GROUP
        BUILD_RPATH_USE_ORIGIN ON
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic
        # Where a folder is one file, clang's also reports the private names of neighbouring files.
        $<$<CXX_COMPILER_ID:GNU>:-Wshadow> -Wnon-virtual-dtor
        # g++ 12 reports overlaps in std::string's own code that cannot happen.
        $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
        # clang reports what libstdc++ 12's own stable_sort calls.
        $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>
        $<$<BOOL:${FERRULE_WERROR}>:-Werror>)
endfunction()

# The sources of some folders, not counting their subfolders. With CMAKE_UNITY_BUILD, which the presets set, each folder
# is compiled as one file, so a name that is local to a file must be unique in its folder.
function(ferrule_sources result)
    set(all)
    foreach(folder ${ARGN})
        file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
        list(APPEND all ${sources})
        # Highway includes each file of vector loops again for each instruction set.
        list(FILTER sources EXCLUDE REGEX "_loops[.]cpp$")
        get_filename_component(path ${folder} ABSOLUTE)
        cmake_path(GET path FILENAME group)
        set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    set(${result} ${all} PARENT_SCOPE)
endfunction()

# Limits what a shared library exports to the names in a linker script of this folder.
function(ferrule_export target script)
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
        target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/${script}
            LINKER:--undefined=ferrule_version)
        set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/${script})
    endif()
endfunction()

# A back end or vendor provider, which the core loads from its own folder when it is first needed.
function(ferrule_add_module name)
    add_library(ferrule-${name} MODULE ${ARGN})
    ferrule_configure(ferrule-${name})
    target_link_libraries(ferrule-${name} PRIVATE ferrule_foundation)
    ferrule_export(ferrule-${name} module.map)
    add_dependencies(ferrule_modules ferrule-${name})
    set_property(GLOBAL APPEND PROPERTY FERRULE_MODULES ferrule-${name})
endfunction()

# Makes the text of each file available as `ferrule::embedded::NAME_EXT`, declared in "embedded/NAME.EXT.hpp".
function(ferrule_embed target)
    foreach(file ${ARGN})
        cmake_path(ABSOLUTE_PATH file)
        cmake_path(GET file FILENAME name)
        string(MAKE_C_IDENTIFIER ${name} identifier)
        file(READ ${file} text)
        configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.hpp.in embedded/${name}.hpp @ONLY)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    endforeach()
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
