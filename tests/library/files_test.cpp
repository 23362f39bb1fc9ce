#include <unistd.h>

#include <catch2/catch.hpp>

#include "lang/base/run.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/read.hpp"
#include "runtime/io/write.hpp"

using namespace bmod;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

class Folder {
 public:
  Folder() { fs::create_directories(path); }
  ~Folder() { fs::remove_all(path); }

  Value read(std::string_view name, std::string_view bytes, const ReadOptions& options = {}) {
    write_file(path / name, bytes);
    return read_data(path / name, name, options, warnings);
  }
  std::string csv(std::string_view bytes, const ReadOptions& options = {}) {
    return json_of(read("t.csv", bytes, options));
  }
  std::string json(std::string_view bytes) { return json_of(read("t.json", bytes)); }
  Array numbers(std::string_view bytes, std::string_view column) {
    return read("t.csv", bytes).record()->at(column).numbers("");
  }

  const fs::path path = fs::temp_directory_path() / fmt::format("bmod-files-test-{}", getpid());
  std::vector<Diagnostic> warnings;
};

}  // namespace

TEST_CASE_METHOD(Folder, "one table, as different programs save it") {
  const std::string bytes =
      GENERATE("a,b\nx,1.5\ny,2000\n", "\xEF\xBB\xBF\"a\",\"b\"\r\n\"x\",\"1.5\"\r\n\"y\",\"2,000\"",
               "a;b\rx;1,5\ry;2.000\r", "a\tb\nx\t15e-1\ny\t+2 000\n", "Visits, by site\n\na;b\nx;1,5\ny;2000\n",
               "sep=,\na,b\nx,1.5\ny,2000\n", "a,b,,\nx,1.5,,\ny,2000,,\n,,,\n", "a,b\nx,1.5,\ny,2000,\n",
               ",a,b\n0,x,1.5\n7,y,2000\n", " a , b \n\n x\u00A0, 1.5\n \"y\" ,2000\n\n");
  CHECK(csv(bytes) == R"({"a": ["x", "y"], "b": [1.5, 2000]})");
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(Folder, "the separator and the header") {
  CHECK(csv("x\n2,5\n3,1\n") == R"({"x": [2.5, 3.1]})");
  CHECK(csv("name\nAda\nCy, Jr.\nBo\n") == R"({"name": ["Ada", "Cy, Jr.", "Bo"]})");
  CHECK(csv("id;dose, mg\n1;2,5\n2;3\n") == R"({"id": [1, 2], "dose, mg": [2.5, 3]})");
  CHECK(csv(",x\nada,1\n") == R"({"rowname": ["ada"], "x": [1]})");
  CHECK(csv("a,b\n1,2\n,\n3,4\n") == R"({"a": [1, null, 3], "b": [2, null, 4]})");
  CHECK(csv("by, me\na|b\n1|2\n", {.separator = "|", .skip = 1}) == R"({"a": [1], "b": [2]})");
  CHECK_THROWS_WITH(csv("id;dose, mg\n1;2,5\n"), Contains("both \";\" and \",\""));
  CHECK_THROWS_WITH(csv("a,,b\n1,2,3\n"), Contains("column 2 has data, but no name"));
  CHECK_THROWS_WITH(csv("\n \n"), Contains("is empty"));
}

TEST_CASE_METHOD(Folder, "broken rows are named by their line") {
  CHECK_THROWS_WITH(csv("a,b\n\"x\ny\",2\n3\n"), Contains("line 4: this row has 1 cell") && Contains("has 2"));
  CHECK_THROWS_WITH(csv("a,b\n1,2\nx, y,\n"), Contains("line 3: this row has 3 cells"));
  CHECK_THROWS_WITH(csv("a,b\n1,2\n3,\"x\n4,5\n"), Contains("line 3, column 2") && Contains("never closed"));
}

TEST_CASE_METHOD(Folder, "all its cells decide a column's type") {
  CHECK(csv("a,b,c,d\nTRUE,007,9007199254740993,-Inf\nNA,12,1,#N/A\n") ==
        R"({"a": [true, null], "b": ["007", "12"], "c": ["9007199254740993", "1"], "d": ["-inf", null]})");
  CHECK(csv("a\n\"x\"\n\"NA\"\nNA\nnull\n") == R"({"a": ["x", "NA", null, "null"]})");
  CHECK(csv("a,b\n-999.0,NA\n1,x\n", {.na = {{"-999"}}}) == R"({"a": [null, 1], "b": ["NA", "x"]})");
  CHECK_THROWS_WITH(csv("a\nx\nNA\n"), Contains("line 3") && Contains("label or a missing value"));
  CHECK_THROWS_WITH(numbers("a\n1\nNA\nclosed\n", "a"), Contains("line 4") && Contains("closed"));
}

TEST_CASE_METHOD(Folder, "a file has one decimal mark") {
  CHECK(csv("a,b\n1.250,x\n") == R"({"a": [1.25], "b": ["x"]})");
  CHECK(csv("a;b\n1.250;0,125\n") == R"({"a": [1250], "b": [0.125]})");
  CHECK(csv("a;b\n1.250;x\n", {.decimal = ","}) == R"({"a": [1250], "b": ["x"]})");
  CHECK_THROWS_WITH(csv("a;b\n1.250;x\n"), Contains("could be 1.25 or 1250"));
  CHECK_THROWS_WITH(numbers("a;b\n2.5;1.5\n2,5;3.5\n", "a"), Contains("line 3") && Contains("decimal mark"));
}

TEST_CASE_METHOD(Folder, "numbers of any length are rounded correctly") {
  CHECK(csv("x\n0.1\n-2.675\n5.\n.5\n0.3000000000001\n123456789012345\n0.30000000000000004\n1e-320\n") ==
        R"({"x": [0.1, -2.675, 5, 0.5, 0.3000000000001, 123456789012345, 0.30000000000000004, 1e-320]})");
}

TEST_CASE_METHOD(Folder, "a fault holds up only its own column") {
  const std::string_view bytes = "a,b,b,c,d\n1,2,3,\"1,250\",x\n2,2,3,4,NA\n";
  CHECK(json_of(numbers(bytes, "a")) == "[1, 2]");
  for (const char* column : {"b", "c", "d"}) CHECK_THROWS_AS(numbers(bytes, column), Error);
}

TEST_CASE_METHOD(Folder, "a doubtful table brings a warning") {
  csv(GENERATE("a,b\n", "site,n\nx,1\ny,2\nTotal,3\n"));
  CHECK(warnings.size() == 1);
}

TEST_CASE_METHOD(Folder, "encodings are named, not guessed") {
  const std::string_view wide("\xFF\xFEx\0\n\0\xE9\0", 8);
  CHECK(csv("x\n\xE9\n", {.encoding = "latin1"}) == R"({"x": ["é"]})");
  CHECK(csv(wide, {.encoding = "utf-16"}) == R"({"x": ["é"]})");
  CHECK_THROWS_WITH(csv("x\n\xE9\n"), Contains("line 2") && Contains("not UTF-8"));
  CHECK_THROWS_WITH(csv("x\n1\n", {.encoding = "no such"}), Contains("not known"));
}

TEST_CASE_METHOD(Folder, "a file large enough to be mapped reads alike") {
  std::string bytes = "n;label\n";
  constexpr std::size_t rows = 400'000;
  for (std::size_t i = 1; i <= rows; ++i) bytes += fmt::format("{},5;é{}\n", i, i % 3);
  const Value table = read("large.csv", bytes);
  CHECK(table.record()->rows() == rows);
  CHECK(table.record()->at("n").numbers("").data.value(rows - 1) == rows + 0.5);
  CHECK(written(table.record()->at("label").array("").data.value(rows - 1), Element::text) == "\"é1\"");
}

TEST_CASE_METHOD(Folder, "JSON holds records, tables and arrays") {
  CHECK(json(R"([null, {"a": 1}, {"b": "x", "a": null}, null])") ==
        R"({"a": [null, 1, null, null], "b": [null, null, "x", null]})");
  CHECK(json(R"({"y": [NaN, "NA", -Infinity, "+inf", 1e2], "top": Inf, "code": "NA"})") ==
        R"({"y": [null, null, "-inf", "inf", 100], "top": "inf", "code": "NA"})");
  CHECK(json(R"([["NA", "NA"], ["ZA", null]])") == R"([["NA", "NA"], ["ZA", null]])");
  CHECK(json("[[1, 2], [3], null, [[]]]") == "[[1, 2], [3], null, [[]]]");
  CHECK(json(" 2.5\n") == "2.5");
  CHECK(read("t.json", "[[1, 2, 3], [4, 5, 6]]").array("").shape.size() == 2);
  CHECK(read("t.json", R"({"a": 1, "a": 2, "b": [{}, 3], "c": 4})").record()->at("c").number("") == 4);
  CHECK_THROWS_WITH(json(R"({"a": 1, "a": 2})"), Contains("twice"));
}

TEST_CASE_METHOD(Folder, "broken JSON is refused") {
  CHECK_THROWS_WITH(json("{\n  \"a\": [1 2]}"), Contains("line 2"));
  CHECK_THROWS_WITH(json("{\n  \"a\": \"x\n}"), Contains("line 2"));
  CHECK_THROWS_WITH(json(std::string(257, '[') + std::string(257, ']')), Contains("256"));
  CHECK_NOTHROW(json(std::string(256, '[') + std::string(256, ']')));
  for (const char* bytes :
       {"", "[1,]", "[1", "[[1]", "1]", "1] [2", "{} {}", "1, 2", "{\"a\"}", "{\"a\":}", "{\"a\": 1,}", "[tru]",
        "[nullx]", "[1.2.3]", "{\"a\": 1]", "[1}", "[\"\\x\"]", "[1\"a\"]", "[\"a\": 1]"}) {
    INFO(bytes);
    CHECK_THROWS_AS(json(bytes), Error);
  }
}

TEST_CASE_METHOD(Folder, "a long JSON array is read in pieces as it would be whole") {
  const auto [item, odd] = GENERATE(table<std::string, std::string>({{"1.5", "null"},
                                                                     {"[1, 2]", "[3, 4]"},
                                                                     {"[1, 2]", "[3]"},
                                                                     {"[1, 2]", "7"},
                                                                     {"\"a],\\\"[\"", "\"b\""},
                                                                     {"1", "{\"a\": 1}"}}));
  std::string many;
  while (many.size() < 400'000) many += item + ", ";
  const std::string text = "{\"a\": [], \"b\": [" + many + odd + ", " + many + item + "], \"c\": 1}";
  CAPTURE(item, odd);
  Run::current().threads = 3;
  CHECK((json_of(read("t.json", text)) == text));
}

TEST_CASE_METHOD(Folder, "a fault in a long JSON array is found at its place") {
  std::string many = "[";
  for (int line = 1; line <= 100'000; ++line) many += "1.25,\n";
  const std::string end = GENERATE("]", "x]", ",1]", "1}", "1] 2");
  Run::current().threads = 2;
  CHECK_THROWS_WITH(read("t.json", many + end), Contains("line 100001"));
}

TEST_CASE_METHOD(Folder, "what is written reads back the same") {
  Record table;
  table.add("=name; or, not", Value::texts(std::vector<std::string>{"=1+1", "'=x", "a \"b\",\nc", "NA", " é ", "-2"}));
  table.add("x", Value::vector({0.1 + 0.2, 1.25, missing, -infinity, 1e300, 0x1p53 + 2}));
  table.add("flag", Value::vector({1, 0, missing, 1, 1, 0}, Element::boolean));
  const Value original = GENERATE_COPY(Value(table), Value(Record{{"x"}, {Value::vector({missing, 1, missing})}}));
  const fs::path file = path / GENERATE("out.csv", "out.tsv", "out.json");
  write_file(file, text_of_data(file, original));
  CHECK(json_of(read_data(file, "", {}, warnings)) == json_of(original));
}

TEST_CASE_METHOD(Folder, "arrays are written with their labels, and formulas as text") {
  write_file(path / "out.csv", text_of_data("out.csv", Value(Record{{"@a", "b"}, {-1, 2}}).array("")));
  CHECK(read_file(path / "out.csv", "") == "index,value\n\"'@a\",-1\n\"b\",2\n");
  CHECK_THROWS_WITH(text_of_data(path / "out.xlsx", 1), Contains("CSV, TSV, JSON"));
}

TEST_CASE_METHOD(Folder, "a file is replaced whole, through links and with its permissions") {
  write_file(path / "real", "old");
  fs::permissions(path / "real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", path / "link");
  write_file(path / "link", "new");
  CHECK(read_file(path / "real", "") == "new");
  CHECK(fs::status(path / "real").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(std::distance(fs::directory_iterator(path), {}) == 2);
  CHECK_THROWS_WITH(write_file(path / "absent" / "x", ""), Contains("folder does not exist"));
  CHECK_THROWS_WITH(write_file(path, ""), Contains("is a folder"));
  CHECK_THROWS_WITH(read_file(path / "absent", "absent"), Contains("no such file"));
  if (fs::is_character_file("/dev/full")) CHECK_THROWS_WITH(write_file("/dev/full", "x"), Contains("disk is full"));
}
