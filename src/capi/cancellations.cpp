#include "capi/boundary.hpp"
#include "ferrule/cancellation.hpp"

struct ferrule_cancellation {
    std::atomic<bool> is_requested;
};

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_cancellation_create(ferrule_cancellation** cancellation) {
    return create(cancellation, [] { return false; });
}

void ferrule_cancellation_destroy(ferrule_cancellation* cancellation) {
    delete cancellation;
}

ferrule_status ferrule_cancellation_watch(const ferrule_cancellation* cancellation, ferrule_status (*work)(void*),
                                          void* user) try {
    require(work != nullptr, "`work` is null");
    const Cancellation scope(given(cancellation, "cancellation").is_requested);
    return work(user);
} catch (...) {
    return report_failure();
}

void ferrule_cancellation_request(ferrule_cancellation* cancellation) {
    if (cancellation != nullptr) cancellation->is_requested = true;
}
