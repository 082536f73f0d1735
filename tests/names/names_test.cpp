#include <cstdlib>
#include <iterator>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "names/name_table.hpp"
#include "onnx/table.hpp"

namespace ferrule::test {
namespace {

constexpr std::string_view introduction = R"(# Operator names

Ferrule's C++ for each operator of DirectML (feature level 6.4, without the prefix `DML_OPERATOR_`) and for each one that
`load_onnx` imports. Where names share a row, the call shows the function, and its options or operands make the
difference. A DirectML fused activation or scale and bias is the next or previous call: the compiler fuses them.
[Operators](operators.md) has the rules that all calls share.

This page is generated from `tests/names/name_table.cpp`, which builds every call shown into a graph:
`FERRULE_WRITE_DOCS=1 build/lib/ferrule_tests --gtest_filter='OperatorNames.*'`.
)";

std::vector<std::string> words_of(std::string_view names) {
    std::istringstream stream{std::string(names)};
    return {std::istream_iterator<std::string>(stream), {}};
}

std::set<std::string> names_in(std::string_view NameRow::* column) {
    std::set<std::string> names;
    for (const NameFamily& family : name_table()) {
        for (const NameRow& row : family.rows) {
            for (const std::string& name : words_of(row.*column)) names.insert(name);
        }
    }
    return names;
}

/// A bar would end a table's cell.
std::string escaped(std::string_view code) {
    std::string text;
    for (const char letter : code) text += letter == '|' ? "\\|" : std::string(1, letter);
    return text;
}

std::string page() {
    std::string text(introduction);
    for (const NameFamily& family : name_table()) {
        text += fmt::format("\n## {}\n\n| DirectML | ONNX | Ferrule |\n|---|---|---|\n", family.title);
        for (const NameRow& row : family.rows) {
            text += fmt::format(
                "| {} | {} | `{}` |\n", join(words_of(row.directml), ", ", [](const auto& word) { return word; }),
                join(words_of(row.onnx), ", ", [](const auto& word) { return word; }), escaped(row.expression));
        }
    }
    return text;
}

TEST(OperatorNames, CoverAllOfDirectML) {
    EXPECT_EQ(names_in(&NameRow::directml).size(), 177);
}

TEST(OperatorNames, AreThoseOfTheImporter) {
    std::set<std::string> imported;
    for (const auto& entry : onnx::all_rows()) imported.emplace(entry.first);
    EXPECT_THAT(names_in(&NameRow::onnx), testing::ContainerEq(imported));
}

TEST(OperatorNames, PageIsCurrent) {
    const std::filesystem::path path = "docs/operator-names.md";
    const std::string wanted = page();
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no test changes the environment meanwhile.
    if (std::getenv("FERRULE_WRITE_DOCS") != nullptr) replace_file(path, std::as_bytes(std::span(wanted)));
    const MappedFile file(path);
    EXPECT_EQ(std::string(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()), wanted);
}

}  // namespace
}  // namespace ferrule::test
