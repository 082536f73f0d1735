# shellcheck shell=bash disable=SC2154
# The checks of `./dev verify`, which take too long for CI. ./dev sources this file.

# Runs one test of tests/package/verify.py, which works in a temporary folder.
verify_outside() {
    need_packages git:git pkg-config:pkgconf python3-dev python3-venv
    need_python tests/requirements.txt
    .venv/bin/python -m pytest -q "tests/package/verify.py::test_$1"
}

verify_clang() {
    need_packages clang++-19:clang-19 libomp-19-dev
    CC=clang-19 CXX=clang++-19 verify_outside fetch
}

# Unpacks Debian's arm64 packages into a folder, and leaves the machine's own packages as they are.
fetch_arm64_packages() {
    local root=$1 package
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$root/lists"
        -o Dir::State::status=/dev/null -o Dir::Cache="$root/cache" -o APT::Sandbox::User="$(id -un)")
    mkdir -p "$root"/{lists,cache/archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends libfmt-dev libhwy-dev zlib1g-dev libcsv-dev \
        libutf8proc-dev libgtest-dev libgmock-dev
    for package in "$root"/cache/archives/*.deb; do
        # The cross compiler brings its own C and C++ libraries.
        case ${package##*/} in
        libc6* | libc-* | libgcc* | libstdc++*) ;;
        *) dpkg-deb --extract "$package" "$root" ;;
        esac
    done
    # Links to / would leave the folder.
    find "$root/usr/lib" -lname '/*' -exec sh -c 'ln -sf "$1$(readlink "$2")" "$2"' sh "$root" {} ';'
    touch "$root/complete"
}

verify_aarch64() {
    need_packages g++-aarch64-linux-gnu qemu-aarch64:qemu-user
    local root=$PWD/.cache/arm64
    [[ -f $root/complete ]] || fetch_arm64_packages "$root"
    cmake -S . -B build-aarch64 -G Ninja --toolchain cmake/aarch64.cmake -DCMAKE_PREFIX_PATH="$root/usr" \
        -DCMAKE_CXX_FLAGS_RELEASE=-O1 -DFERRULE_{CUDA,VULKAN,ONEDNN,MPI,BUILD_CLI,BUILD_EXAMPLES}=OFF \
        -DFERRULE_{WERROR,BUILD_TESTS}=ON -DFERRULE_TEST_FOLDERS=operators
    cmake --build build-aarch64 --target ferrule ferrule_tests -- -k 0
    qemu-aarch64 -L /usr/aarch64-linux-gnu \
        -E LD_LIBRARY_PATH="$root/usr/lib/aarch64-linux-gnu:$root/lib/aarch64-linux-gnu" \
        build-aarch64/lib/ferrule_tests --gtest_brief=1 --gtest_filter='*/cpu_*'
}

# Builds the one module again, and runs the tests that `./dev test` built beside it.
verify_onednn3() {
    [[ -x build/lib/ferrule_tests ]] || die "run ./dev test first"
    local prefix=$PWD/.cache/onednn3 lib=build-onednn3/lib
    need_conda_packages "$prefix" 'onednn=3.*=omp*'
    cmake --preset release -B build-onednn3 -DFERRULE_WERROR=ON -DFERRULE_DNNL_INCLUDE_DIR="$prefix/include" \
        -DFERRULE_DNNL_LIBRARY="$prefix/lib/libdnnl.so"
    cmake --build build-onednn3 --target ferrule-onednn
    mkdir -p build-onednn3/bin
    cp build/lib/{ferrule_tests,libferrule-cpu.so,libferrule.so.*} $lib
    cp build/bin/ferrule build-onednn3/bin
    # It needs a newer C++ library than the system's.
    export LD_LIBRARY_PATH=$prefix/lib
    build-onednn3/bin/ferrule devices | grep 'oneDNN 3' || die "oneDNN 3 did not load"
    $lib/ferrule_tests --gtest_brief=1 --gtest_filter='*onednn*'
}

verify() {
    need_packages "${build_packages[@]}"
    case $1 in
    fetch | wheel | pip) verify_outside "$1" ;;
    archives) need_packages "${package_packages[@]}" && build && verify_outside archives ;;
    *) "verify_$1" ;;
    esac
}
