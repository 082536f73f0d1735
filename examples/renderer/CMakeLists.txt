find_library(VULKAN_LOADER vulkan)
find_program(GLSLANG_VALIDATOR glslangValidator)
if(TARGET ferrule-vulkan AND VULKAN_LOADER AND GLSLANG_VALIDATOR)
    # While configuring, so that tools which build nothing find the headers too.
    foreach(stage vert frag)
        execute_process(COMMAND ${GLSLANG_VALIDATOR} -V --quiet --vn scene_${stage} scene.${stage}
                -o ${CMAKE_CURRENT_BINARY_DIR}/scene.${stage}.h
            WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scene.${stage})
    endforeach()
    ferrule_add_example(renderer-vulkan vulkan.cpp)
    target_include_directories(renderer-vulkan SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    # Vulkan's structures are filled by naming the members that are not zero.
    target_compile_options(renderer-vulkan PRIVATE -Wno-missing-field-initializers)
    target_link_libraries(renderer-vulkan PRIVATE ${VULKAN_LOADER})
endif()

if(TARGET ferrule-vulkan AND VULKAN_LOADER)
    ferrule_add_example(learn-image learn_image.cpp)
    target_compile_options(learn-image PRIVATE -Wno-missing-field-initializers)
    target_link_libraries(learn-image PRIVATE ${VULKAN_LOADER})
endif()

if(TARGET ferrule-cuda)
    # The runtime API loads kernels from memory since 12.8.
    find_package(CUDAToolkit 12.8 QUIET)
    if(CUDAToolkit_FOUND)
        ferrule_add_example(renderer-cuda cuda.cpp)
        target_link_libraries(renderer-cuda PRIVATE CUDA::cudart_static CUDA::nvrtc)
    endif()
endif()
