#include "fuzz/readers.hpp"

#include <gtest/gtest.h>

#include "fuzz/mutation.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {

void PrintTo(const Reader& reader, std::ostream* out) {
    *out << reader.name;
}

namespace {

using Readers = testing::TestWithParam<Reader>;

TEST_P(Readers, AcceptTheirSamples) {
    const std::vector<std::string> samples = GetParam().samples();
    ASSERT_FALSE(samples.empty());
    for (const std::string& sample : samples) EXPECT_TRUE(GetParam().accepts(sample)) << testing::PrintToString(sample);
}

TEST_P(Readers, ReadADamagedFileOrRefuseItWithAnError) {
    const Reader& reader = GetParam();
    const std::vector<std::string> samples = reader.samples();
    for (const std::uint64_t seed : seeds(400)) {
        Random random(seed);
        std::string file = samples[seed % samples.size()];
        const std::string& donor = samples[random() % samples.size()];
        for (std::uint64_t changes = 1 + (random() % 3); changes > 0; --changes) {
            file =
                reader.is_protobuf && seed % 4 != 0 ? mutate_message(file, donor, random) : mutate_bytes(file, random);
        }
        EXPECT_NO_THROW(reader.accepts(file)) << "seed " << seed;
    }
}

INSTANTIATE_TEST_SUITE_P(Files, Readers, testing::ValuesIn(readers()), testing::PrintToStringParamName());

}  // namespace
}  // namespace ferrule::test
