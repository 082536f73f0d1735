// Loads the library as a host loads a plug-in, runs x2.onnx and unloads it, three times over.

#define _GNU_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <ferrule/ferrule.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* library;

#define CALL(name, ...) (__extension__(__typeof__(&ferrule_##name)) dlsym(library, "ferrule_" #name))(__VA_ARGS__)

static void check(bool condition, const char* complaint) {
    if (condition) return;
    fprintf(stderr, "%s\n", complaint);
    exit(1);
}

static void succeed(ferrule_status status) {
    check(status == FERRULE_OK, CALL(last_error, ));
}

static int count_threads(void) {
    DIR* tasks = opendir("/proc/self/task");
    int count = 0;
    while (readdir(tasks) != NULL) ++count;
    closedir(tasks);
    return count;
}

static void upscale(const char* id) {
    ferrule_device* device;
    ferrule_graph* graph;
    ferrule_compilation* compilation;
    ferrule_program* program;
    ferrule_tensor* photo;
    ferrule_tensor* large;
    check(chdir("..") == 0, "cannot leave the folder");
    succeed(CALL(device_open, id, NULL, &device));
    check(chdir(getenv("PWD")) == 0, "cannot return to the folder");
    check(CALL(load_onnx, "absent.onnx", &graph) == FERRULE_ERROR_FILE, "a missing model was loaded");
    succeed(CALL(load_onnx, "x2.onnx", &graph));
    succeed(CALL(compilation_start, graph, device, NULL, NULL, &compilation));
    succeed(CALL(compilation_program, compilation, &program));
    succeed(CALL(load_image, "photo.png", NULL, &photo));
    succeed(CALL(program_call, program, NULL, &photo, 1, &large, 1));
    succeed(CALL(save_image, "large.png", large, NULL));
    CALL(device_destroy, device);
    CALL(graph_destroy, graph);
    CALL(compilation_destroy, compilation);
    CALL(program_destroy, program);
    CALL(tensor_destroy, photo);
    CALL(tensor_destroy, large);
}

int main(int count, char** arguments) {
    check(count == 3, "usage: unload LIBRARY DEVICE");
    setenv("PWD", getcwd(NULL, 0), 1);
    int threads = 0;
    for (int round = 0; round < 3; ++round) {
        library = dlopen(arguments[1], RTLD_NOW | (round == 0 ? RTLD_GLOBAL : RTLD_LOCAL));
        check(library != NULL, dlerror());
        upscale(arguments[2]);
        dlclose(library);
        check(dlopen(arguments[1], RTLD_NOW | RTLD_NOLOAD) == NULL, "the library is still loaded");
        // Drivers keep threads of their own from the first round, and a thread that has ended takes a moment to go.
        if (round == 0) threads = count_threads();
        for (int tries = 0; tries < 500 && count_threads() > threads; ++tries) usleep(10000);
        check(count_threads() <= threads, "a thread was left behind");
        puts("unloaded");
    }
    return 0;
}
