// What libFuzzer calls. FERRULE_READER names the reader, whose samples are added to the corpus in FERRULE_CORPUS.

#include <algorithm>
#include <fstream>
#include <iostream>

#include "base/system.hpp"
#include "fuzz/mutation.hpp"
#include "fuzz/readers.hpp"

namespace {

using namespace ferrule::test;

const Reader* reader = nullptr;

std::string_view text_of(const std::uint8_t* data, std::size_t size) {
    return {reinterpret_cast<const char*>(data), size};
}

std::size_t hand_over(const std::string& bytes, std::uint8_t* data, std::size_t room) {
    return std::ranges::copy(bytes.substr(0, room), data).out - data;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
    const auto named = std::ranges::find(readers(), ferrule::environment_variable("FERRULE_READER"), &Reader::name);
    if (named == readers().end()) {
        std::cerr << "FERRULE_READER must be one of:";
        for (const Reader& other : readers()) std::cerr << ' ' << other.name;
        std::cerr << '\n';
        std::exit(2);
    }
    reader = &*named;
    if (const auto corpus = ferrule::environment_variable("FERRULE_CORPUS")) {
        for (int number = 0; const std::string& sample : reader->samples()) {
            std::ofstream(*corpus + "/sample-" + std::to_string(number++), std::ios::binary) << sample;
        }
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    reader->accepts(text_of(data, size));
    return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
    Random random(seed);
    if (!reader->is_protobuf || random() % 8 == 0) return LLVMFuzzerMutate(data, size, room);
    return hand_over(mutate_message(text_of(data, size), {}, random), data, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size, const std::uint8_t* second,
                                      std::size_t second_size, std::uint8_t* data, std::size_t room, unsigned seed) {
    Random random(seed);
    const std::string_view own = text_of(first, first_size);
    const std::string_view donor = text_of(second, second_size);
    if (reader->is_protobuf) return hand_over(mutate_message(own, donor, random), data, room);
    const std::string start(own.substr(0, random() % (own.size() + 1)));
    return hand_over(start + std::string(donor.substr(random() % (donor.size() + 1))), data, room);
}
}
// NOLINTEND(readability-identifier-naming)
