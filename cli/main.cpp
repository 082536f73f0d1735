#include <cstdio>
#include <exception>
#include <new>

#include "arguments.hpp"
#include "text.hpp"

int main(int argc, char** argv) {
    using namespace ferrule::cli;
    try {
        Arguments arguments;
        if (const auto status = parse(argc, argv, arguments)) return *status;
        const ExitStatus status = arguments.command(arguments);
        if (std::fflush(stdout) != 0) fail("cannot write to standard output");
        return status;
    } catch (const std::bad_alloc&) {
        complain("out of memory");
    } catch (const std::exception& error) {
        complain(error.what());
    }
    return failed;
}
