# The part that calls no Vulkan function, which the tests link too.
add_library(ferrule_vulkan_barriers STATIC barriers.cpp)
ferrule_configure(ferrule_vulkan_barriers)
target_link_libraries(ferrule_vulkan_barriers PUBLIC ferrule_foundation)

if(NOT FERRULE_VULKAN)
    return()
endif()
set(FERRULE_VULKAN_PREFIX "" CACHE PATH "A prefix whose glslang and Vulkan headers are used instead of the system's")

# Nothing found is cached, so that a change of prefix takes effect. It rebuilds this module alone.
find_path(volk_include volk.h NO_CACHE)
find_path(vulkan_include vulkan/vulkan_core.h HINTS ${FERRULE_VULKAN_PREFIX} PATH_SUFFIXES include NO_CACHE)
find_path(glslang_include glslang/build_info.h HINTS ${FERRULE_VULKAN_PREFIX} PATH_SUFFIXES include NO_CACHE)
find_library(glslang_library NAMES libglslang.a glslang NAMES_PER_DIR
    HINTS ${FERRULE_VULKAN_PREFIX} PATH_SUFFIXES lib NO_CACHE)
if(NOT (volk_include AND vulkan_include AND glslang_include AND glslang_library))
    message(STATUS "volk, glslang or the Vulkan headers were not found, so there will be no Vulkan back end")
    return()
endif()

# glslang's own CMake package fails without its command-line tools, and each release is cut into other libraries.
cmake_path(GET glslang_library PARENT_PATH glslang_folder)
cmake_path(GET glslang_library EXTENSION LAST_ONLY glslang_suffix)
set(glslang_parts)
foreach(part glslang SPIRV MachineIndependent GenericCodeGen OSDependent OGLCompiler glslang-default-resource-limits
        SPIRV-Tools-opt SPIRV-Tools)
    if(EXISTS ${glslang_folder}/lib${part}${glslang_suffix})
        list(APPEND glslang_parts ${glslang_folder}/lib${part}${glslang_suffix})
    endif()
endforeach()

ferrule_sources(sources . contraction)
list(FILTER sources EXCLUDE REGEX "/barriers\\.cpp$")
ferrule_add_module(vulkan ${sources})
# It must be the first to include volk, whose implementation it holds.
set_source_files_properties(instance.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(GLOB shaders CONFIGURE_DEPENDS shaders/*.glsl)
ferrule_embed(ferrule-vulkan ${shaders})
target_include_directories(ferrule-vulkan SYSTEM PRIVATE ${vulkan_include} ${glslang_include} ${volk_include})
# Vulkan's structures are filled by naming the members that are not zero.
target_compile_options(ferrule-vulkan PRIVATE -Wno-missing-field-initializers)
target_link_libraries(ferrule-vulkan PRIVATE ferrule_vulkan_barriers ferrule_gpu
    -Wl,--start-group ${glslang_parts} -Wl,--end-group)
target_link_options(ferrule-vulkan PRIVATE LINKER:--as-needed LINKER:--no-undefined)
