#pragma once

#include "arguments.hpp"

namespace ferrule::cli {

// Each prints its results to standard output, and throws if it cannot do its job.
ExitStatus devices(const Arguments& arguments);
ExitStatus run(const Arguments& arguments);
ExitStatus bench(const Arguments& arguments);
ExitStatus inspect(const Arguments& arguments);
ExitStatus check(const Arguments& arguments);
ExitStatus train(const Arguments& arguments);
ExitStatus fit(const Arguments& arguments);

}  // namespace ferrule::cli
