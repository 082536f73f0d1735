#pragma once

// What the OpenMP standard declares in <omp.h>. Each compiler has a private copy of that header, so tools built on one
// compiler cannot find it in a build made with another.

extern "C" {
int omp_get_thread_num();
int omp_get_max_threads();
void omp_set_num_threads(int threads);
int omp_get_thread_limit();
int omp_get_dynamic();
void omp_set_dynamic(int dynamic);
int omp_in_parallel();
int omp_pause_resource_all(int kind);
}

inline constexpr int omp_pause_soft = 1;
