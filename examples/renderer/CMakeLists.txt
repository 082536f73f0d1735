find_library(VULKAN_LOADER vulkan)
find_program(GLSLANG_VALIDATOR glslangValidator)
if(TARGET ferrule-vulkan AND VULKAN_LOADER AND GLSLANG_VALIDATOR)
    foreach(stage vert frag)
        add_custom_command(OUTPUT scene.${stage}.h DEPENDS scene.${stage} VERBATIM
            COMMAND ${GLSLANG_VALIDATOR} -V --quiet --vn scene_${stage} -o scene.${stage}.h
                ${CMAKE_CURRENT_SOURCE_DIR}/scene.${stage})
    endforeach()
    ferrule_add_example(renderer-vulkan vulkan.cpp scene.vert.h scene.frag.h)
    target_include_directories(renderer-vulkan SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    # Vulkan's structures are filled by naming the members that are not zero.
    target_compile_options(renderer-vulkan PRIVATE -Wno-missing-field-initializers)
    target_link_libraries(renderer-vulkan PRIVATE ${VULKAN_LOADER})
endif()

if(TARGET ferrule-cuda)
    # The runtime API loads kernels from memory since 12.8.
    find_package(CUDAToolkit 12.8 QUIET)
    if(CUDAToolkit_FOUND)
        ferrule_add_example(renderer-cuda cuda.cpp)
        target_link_libraries(renderer-cuda PRIVATE CUDA::cudart_static CUDA::nvrtc)
    endif()
endif()
