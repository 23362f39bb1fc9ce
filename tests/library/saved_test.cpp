// Files as people and their programs save them.
#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <random>

#include "lang/base/dates.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/read.hpp"

using namespace bmod;
using Catch::Contains;

namespace {

class Saved {
 public:
  Saved() { std::filesystem::create_directories(folder); }
  ~Saved() { std::filesystem::remove_all(folder); }

  Value value(std::string_view name, std::string_view bytes, const ReadOptions& options = {}) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    warnings.clear();
    return read_data(folder / name, name, options, warnings);
  }
  std::string txt(std::string_view bytes, const ReadOptions& options = {}) {
    return json_of(value("t.txt", bytes, options));
  }
  std::string csv(std::string_view bytes, const ReadOptions& options = {}) {
    return json_of(value("t.csv", bytes, options));
  }
  std::string column(std::string_view bytes, std::string_view name) {
    return json_of(value("t.csv", bytes).record()->at(name).numbers(""));
  }
  std::string warned() const {
    std::string all;
    for (const Diagnostic& warning : warnings) all += warning.message + "; " + warning.hint + "\n";
    return all;
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / fmt::format("bmod-saved-test-{}", getpid());
  std::vector<Diagnostic> warnings;
};

}  // namespace

TEST_CASE_METHOD(Saved, "one table, with spaces, row names or comments") {
  const std::string bytes = GENERATE(
      "a b\nx 1.5\ny 20\n", "  a     b\r\n  x   1.5\r\n\r\n  y    20  \r\n", "a b\nx\t1.5\ny \t 20",
      "a b\nx 1,5\ny 20,0\n", "\"a\" \"b\"\n\"x\" 1.5\n\"y\" 20\n", "\"a\" \"b\"\n\"1\" \"x\" 1.5\n\"7\" \"y\" 20\n",
      "  a b\n1 x 1.5\n2 y 20\n", "a\tb\n1\tx\t1.5\n2\ty\t20\n", "\"a\",\"b\"\n\"1\",\"x\",1.5\n\"2\",\"y\",20\n",
      "a,b\n1,x,1.5\n2,y,20\n", "\"a\";\"b\"\n\"1\";\"x\";1,5\n\"2\";\"y\";20\n",
      "Counts by the site\na b\nx 1.5\ny 20\n", "# by me, today\na,b\nx,1.5\ny,20\n",
      "#by me,today\n\n# a \"b, c\na,b\nx,1.5\ny,20\n", "# one; two\na;b\nx;1,5\ny;20\n",
      "# two words\na b\nx 1.5\ny 20\n", "# a b\nx 1.5\ny 20\n", "# run 1\na,b\n# step, 2\nx,1.5\ny,20\n#\n# done\n",
      "Monthly sales\na\tb\nx\t1.5\ny\t20\n", "Monthly sales\na, b\nx, 1.5\ny, 20\n");
  CAPTURE(bytes);
  CHECK(txt(bytes) == R"({"a": ["x", "y"], "b": [1.5, 20]})");
  CHECK(csv(bytes) == R"({"a": ["x", "y"], "b": [1.5, 20]})");
  CHECK(warned().empty());
}

TEST_CASE_METHOD(Saved, "spaces within cells") {
  CHECK(txt("n t\n1 \"a, b\"\n2 \"say \\\"c\\\", d\"\n") == R"({"n": [1, 2], "t": ["a, b", "say \"c\", d"]})");
  CHECK(txt("town       Dose (mg)\nNew York   3\nAgde       4\n") ==
        R"j({"town": ["New York", "Agde"], "Dose (mg)": [3, 4]})j");
  CHECK(txt("t n\n'Long acre' 1\n't 2\n") == R"({"t": ["Long acre", "'t"], "n": [1, 2]})");
  CHECK(txt("month n\n2024-01 3\n") == R"({"month": ["2024-01"], "n": [3]})");
  CHECK(txt("a b c\n1  3\n4 5 6\n", {.separator = " "}) == R"({"a": [1, 4], "b": [null, 5], "c": [3, 6]})");
  CHECK(txt("a  b\n1  NA\n", {.separator = " "}) == R"({"a": [1], "b": [null]})");
  CHECK(txt("\"x\"\n\"1\" 2.5\n\"2\" 3\n") == R"({"x": [2.5, 3]})");
  CHECK(txt("\"x\" \"y\"\n\"Ada\" 1 2\n\"Bo\" 3 4\n") == R"({"rowname": ["Ada", "Bo"], "x": [1, 3], "y": [2, 4]})");
  CHECK_THROWS_WITH(txt("a b c\n1 2 3\n4 5\n6 7 8\n"), Contains("line 3: this row has 2 cells"));
}

TEST_CASE_METHOD(Saved, "one column stays one column") {
  CHECK(csv("full name\nAda Lovelace\nBo Diddley\n") == R"({"full name": ["Ada Lovelace", "Bo Diddley"]})");
  CHECK(csv("site name\nPlot 1\nPlot 2\n") == R"({"site name": ["Plot 1", "Plot 2"]})");
  CHECK(csv("net income\n1 200\n3 400\n") == R"({"net income": [1200, 3400]})");
  CHECK(txt("dose given\n1\n2\n") == R"({"dose given": [1, 2]})");
  CHECK(txt("start time\n2024-01-02 10:00\n") == R"({"start time": ["2024-01-02 10:00"]})");
  CHECK(txt("list price\n12 €\n7 €\n") == R"({"list price": [12, 7]})");
  CHECK(txt("name\nAda Lovelace\nBo Diddley\n") == R"({"name": ["Ada Lovelace", "Bo Diddley"]})");
}

TEST_CASE_METHOD(Saved, "a comma that shifts every row makes no row names") {
  CHECK_THROWS_WITH(csv("week,level\n1,50,0\n2,47,7\n"), Contains("has 3 cells"));
  CHECK_THROWS_WITH(csv("name,n\nSmith, J,3\nLee, K,4\n"), Contains("has 3 cells"));
}

TEST_CASE_METHOD(Saved, "a header or a label may start with #") {
  CHECK(csv("#,name\n1,Ada\n") == R"({"#": [1], "name": ["Ada"]})");
  CHECK(csv("# of visits,site\n3,x\n") == R"({"# of visits": [3], "site": ["x"]})");
  CHECK(csv("#id,name\nx,Ada\ny,Bo\n") == R"({"#id": ["x", "y"], "name": ["Ada", "Bo"]})");
  CHECK(csv("# note\nink,n\n#ff0000,3\n") == R"({"ink": ["#ff0000"], "n": [3]})");
  CHECK(csv("# Sales, by land\nland,2019\nx,3\n") == R"({"land": ["x"], "2019": [3]})");
}

TEST_CASE_METHOD(Saved, "a file with no header") {
  const std::string bytes = GENERATE("1.5,2\n3,4\n", "1.5 2\n3 4\n", "1,5;2\n3,0;4\n", "1,5 2\n3,0 4\n", "1.5\t2\n3\t4",
                                     "1.5,2,\n3,4,\n", "# by me, today, here\n 1.5e0  2\n 3  4\n", "1.5, 2\n3, 4\n");
  CAPTURE(bytes);
  CHECK(txt(bytes, {.header = false}) == "[[1.5, 2], [3, 4]]");
  CHECK_THROWS_WITH(txt(bytes), Contains("holds numbers, where the names"));
}

TEST_CASE_METHOD(Saved, "header= says what the first line is") {
  CHECK(csv("3,\n1,2\n", {.header = false}) == "[[3, null], [1, 2]]");
  CHECK(csv("3\n1\n", {.header = false}) == "[[3], [1]]");
  CHECK(txt("3 1 2\n", {.header = false}) == "[[3, 1, 2]]");
  CHECK(csv("x,1\ny,2\n", {.header = false}) == R"({"column_1": ["x", "y"], "column_2": [1, 2]})");
  CHECK(csv("2019,2020\n1,2\n", {.header = true}) == R"({"2019": [1], "2020": [2]})");
  CHECK(csv(",2019\nx,2\n") == R"({"rowname": ["x"], "2019": [2]})");
  CHECK(csv(",0,1\n0,5,6\n") == R"({"0": [5], "1": [6]})");
  for (const char* bytes : {"3\n1\n", "NA,2\n1,2\n", ",2\n1,2\n"})
    CHECK_THROWS_WITH(csv(bytes), Contains("holds numbers"));
}

TEST_CASE_METHOD(Saved, "a total is left out") {
  const std::string bytes = GENERATE(
      "w,n\nA,3\nB,5\nTotal,8\n", "w,n\nAll wards,8\nA,3\nB,5\n", "w,n\nA,3\nB,5\n,8\n", "w,n\n,8\nA,3\nB,5\n",
      "w,n\nA,3\nB,5\n,\nGRAND TOTAL:,8\n", "w,n\nTotal,8\n,\nA,3\nB,5\n", "w,n\nA,3\nB,5\nSumme,8\n\nCounted in May\n",
      "w,n\nA,3\nB,5\nTotal,8\nSource: the registry, 2020, page 3\n", "w n\nA 3\nB 5\nTotal 8\nCounted in May by me\n",
      "w,n\nA,3\nB,5\nTotal,8\nCounted by hand, in May\n", ",w,n\n0,A,3\n1,B,5\n2,All,8\n",
      "\"w\" \"n\"\n\"1\" \"A\" 3\n\"2\" \"B\" 5\n\"3\" \"Sum\" 8\n");
  CAPTURE(bytes);
  CHECK(txt(bytes) == R"({"w": ["A", "B"], "n": [3, 5]})");
  CHECK_THAT(warned(), Contains("total") && Contains("totals=true"));
  CHECK_THAT(txt(bytes, {.totals = true}), Contains("8"));
}

TEST_CASE_METHOD(Saved, "a total has no say in the types, and may hold rates and rounding") {
  CHECK(column("year,n\n2001,3\n2002,5\nTotal,8\n", "year") == "[2001, 2002]");
  CHECK(column("year,n\n2001,3\n2002,5\n,8\n", "year") == "[2001, 2002]");
  CHECK(column("w,n\nA,600\nB,604\nTotal,\"1,204\"\n", "n") == "[600, 604]");
  CHECK(column("w,n,rate\nA,3,0.2\nB,5,0.6\nTotal,8,0.45\n", "n") == "[3, 5]");
  CHECK(column("w,n,share\nA,1,33%\nB,1,33%\nC,1,33%\nTotal,3,100%\n", "n") == "[1, 1, 1]");
  CHECK(column("w,x\nA,10.1\nB,20.1\nC,\nTotal,30.3\n", "x") == "[10.1, 20.1, null]");
  CHECK(column("r,w,n\nN,A,1\nN,B,2\nN,Total,3\nS,A,4\nS,Total,4\nGrand total,,7\n", "n") == "[1, 2, 4]");
  CHECK(column("w,n\nA,3\nTotal,3\n", "n") == "[3]");
  CHECK(column("w,id,n\nA,1,3\nB,2,5\nC,3,5\nTotal,4,13\n", "n") == "[3, 5, 5]");
  CHECK(column("w,n\nTotal Oil,1\nB,2\nTotal,3\n", "n") == "[1, 2]");
}

TEST_CASE_METHOD(Saved, "a row that is no total stays") {
  CHECK(column("firm,n\nShell,3\nBP,5\nTotal,9\n", "n") == "[3, 5, 9]");
  CHECK_THAT(warned(), Contains("not the total"));
  CHECK(column("w,n,m\nA,3,1\nB,5,1\nTotal,8,70\n", "n") == "[3, 5, 8]");
  CHECK(column("w,n\nA,3\nB,5\nC,8\n", "n") == "[3, 5, 8]");
  CHECK(column("n\n1\n2\n3\n", "n") == "[1, 2, 3]");
  CHECK(column("w,n\nA,0\nB,0\nAll,0\n", "n") == "[0, 0, 0]");
  CHECK(column("n,remark\n1,wet\n2,\n3,\n", "n") == "[1, 2, 3]");
  CHECK(column("dose,n\na,1\nb,2\nall,3\na,2\nb,2\nall,9\n", "n") == "[1, 2, 3, 2, 2, 9]");
  CHECK(column("w,n\nA,3\nB,\nC,\n", "n") == "[3, null, null]");
  CHECK(warned().empty());
}

TEST_CASE_METHOD(Saved, "the statistics at the foot of a sheet are left out") {
  const std::string foot =
      GENERATE("Mean,4.67\n", "Average,4.666667\nStd. dev.,1.53\nn,3\n", ",4.7\n", ",\nMittelwert,4.67\n",
               "Total,14\nAverage,4.67\n", "Min,3\nMax,6\nMedian,5\nMean,4.67\nSource: the registry\n");
  CAPTURE(foot);
  CHECK(csv("w,n\nA,3\nB,5\nC,6\n" + foot) == R"({"w": ["A", "B", "C"], "n": [3, 5, 6]})");
  CHECK_THAT(warned(), Contains("summary") && Contains("totals=true"));
}

TEST_CASE_METHOD(Saved, "a row that is only named like a statistic stays") {
  CHECK(column("name,n\nAnn,3\nBo,6\nMax,6\n", "n") == "[3, 6, 6]");
  CHECK(column("rating,n\nPoor,10\nGood,30\nAverage,27\n", "n") == "[10, 30, 27]");
  CHECK(column("rating,n\nAverage,10\nGood,30\nAverage,20\n", "n") == "[10, 30, 20]");
  CHECK(warned().empty());
  CHECK(column("name,n\nAnn,2\nBo,7\nMax,3\nMean,4\n", "n") == "[2, 7, 3]");
}

TEST_CASE_METHOD(Saved, "a total in JSON is left out") {
  const std::string bytes = GENERATE(R"([{"w": "A", "n": 3}, {"w": "B", "n": 5}, {"w": "Total", "n": 8}])",
                                     R"({"w": ["A", "B", "Mean"], "n": [3, 5, 4]})");
  CHECK(json_of(value("t.json", bytes)) == R"({"w": ["A", "B"], "n": [3, 5]})");
  CHECK_THAT(warned(), Contains("row 3"));
  CHECK(json_of(value("t.json", R"({"year": 2020, "rows": )" + bytes + "}")) ==
        R"({"year": 2020, "rows": {"w": ["A", "B"], "n": [3, 5]}})");
  CHECK(value("t.json", bytes, {.totals = true}).record()->rows() == 3);
}

TEST_CASE_METHOD(Saved, "a footnote is left out") {
  CHECK(csv("x,n\n1,3\n2,5\n\nSource: the registry\nand others\n") == R"({"x": [1, 2], "n": [3, 5]})");
  CHECK_THAT(warned(), Contains("line 5") && Contains("footnote"));
  CHECK(column("w,n\nSource: A,3\nSource: B,5\n", "n") == "[3, 5]");
  CHECK_THROWS_WITH(csv("w,n\nA,3\nB\n"), Contains("line 3: this row has 1 cell"));
}

TEST_CASE_METHOD(Saved, "money and percentages are numbers") {
  CHECK(column("x\n$12.50\n-$3\n$-4\n($5.00)\n$ (6)\n\"$1,200\"\n0\nNA\n", "x") ==
        "[12.5, -3, -4, -5, -6, 1200, 0, null]");
  CHECK(column("x;y\n12,50 €;1\n1.200\u00A0€;2\n-3 €;3\n", "x") == "[12.5, 1200, -3]");
  CHECK(column("x\nCHF 1'200.5\nCHF 3\n", "x") == "[1200.5, 3]");
  CHECK(column("x\n52.3%\n-7 %\n0\n", "x") == "[0.523, -0.07, 0]");
  CHECK(column("x;y\n52,3%;1\n", "x") == "[0.523]");
  CHECK_THROWS_WITH(column("x\n€3\n$4\n", "x"), Contains("line 3") && Contains("another unit"));
  CHECK_THROWS_WITH(column("x\n45%\n30\n", "x"), Contains("percentage"));
  CHECK_THROWS_WITH(column("x,y\n\"€1,659\",1\n", "x"), Contains("could be"));
  CHECK(csv("x,y,z\n5%,CAD1,$1-$5\nnone,CAD2,$5+\n") ==
        R"({"x": ["5%", "none"], "y": ["CAD1", "CAD2"], "z": ["$1-$5", "$5+"]})");
}

TEST_CASE_METHOD(Saved, "numbers and gaps in other hands") {
  CHECK(column("x\n(3.5)\n2\n4-\n", "x") == "[-3.5, 2, -4]");
  CHECK_THAT(warned(), Contains("line 2") && Contains("negative"));
  CHECK(csv("x\n(1)\n(2)\n") == R"j({"x": ["(1)", "(2)"]})j");
  CHECK(column("x\n－１２．５\nnan\nn/a\nNULL\n", "x") == "[-12.5, null, null, null]");
  CHECK_THROWS_WITH(column("x\n1\n10²\n", "x"), Contains("not a number"));
}

TEST_CASE_METHOD(Saved, "lines round a table are no data") {
  for (const char* bytes : {"Visits in May\n\nx\n1\n2\n", "sep=,\nx\n1\n2\n", "```csv\nx\n1\n2\n```\n"})
    CHECK(csv(bytes) == R"({"x": [1, 2]})");
  CHECK(csv("w,x\n,kg\nA,1\nB,2\nTotal,3\n") == R"({"w": ["A", "B"], "x": [1, 2]})");
  CHECK_THAT(warned(), Contains("line 2") && Contains("units"));
  CHECK_THROWS_WITH(column("w,x\nA,closed\nB,2\n", "x"), Contains("closed"));
  CHECK_THROWS_WITH(column("w,x\n<1,<0.5\n2,2\n", "x"), Contains("<0.5"));
}

TEST_CASE_METHOD(Saved, "names and labels are told apart as a reader would") {
  const Value table = value("t.csv", "Price ₹,Temp（℃）,CO₂,ŁÓDŹ,Anne\u0301e\n1,2,3,4,5\n");
  double expected = 0;
  for (const char* name : {"price", "temp", "co2", "łódź", "année"})
    CHECK(table.record()->at(name).numbers("").data.value() == ++expected);
  CHECK(txt(R"([{"e\u0301": "e\u0300"}, {"\u00e9": "\u00e8"}])") == R"({"é": ["è", "è"]})");
  CHECK(csv("x\ne\u0301\n1\n", {.na = {{"é"}}}) == R"({"x": [null, 1]})");
  for (const char* bytes : {"x\nYes\nyes\n", "x\nÉté\nété\n", "x\nloam.\nloam\n", R"({"x": ["a ", "a"]})"}) {
    txt(bytes);
    CHECK_THAT(warned(), Contains("are two labels"));
  }
}

TEST_CASE_METHOD(Saved, "a file is found under its composed name") {
  std::filesystem::create_directory(folder / "e\u0301");
  value("e\u0301/o\u0308.csv", "x\n1\n");
  CHECK(as_on_disk(folder / "é/ö.csv") == folder / "e\u0301/o\u0308.csv");
  CHECK(as_on_disk(folder / "é/ü.csv") == folder / "e\u0301/ü.csv");
}

TEST_CASE_METHOD(Saved, "JSON Lines is a table") {
  const std::string name = GENERATE("t.jsonl", "t.ndjson", "t.json", "t");
  CHECK(json_of(value(name, "{\"a\": 1}\r\n\r\n{\"b\": \"x\", \"a\": 2}\r\n")) == R"({"a": [1, 2], "b": [null, "x"]})");
  CHECK_THROWS_WITH(value(name, "{\"a\": 1}\n{\"a\": 2}\n{\"a\": 3, \"b"), Contains("line 3"));
  CHECK_THROWS_WITH(value(name, "{\"a\": 1}\n{\"a\" 2}\n{\"a\": 3}\n"), Contains("line 2"));
  CHECK(json_of(value(name, "[\n{\"a\": 1},\n{\"a\": 2}\n]")) == R"({"a": [1, 2]})");
  CHECK(json_of(value("one.jsonl", "{\"a\": 1}\n")) == R"({"a": [1]})");
}

TEST_CASE_METHOD(Saved, "other formats are named") {
  for (const char* bytes :
       {"N <- 3\ny <- c(1, 2, 3)\n", "# data\n\"N\" <-\n3\n", "`y` <-\nc(1, 2)\n", "list(N = 3, y = c(1))"})
    CHECK_THROWS_WITH(txt(bytes), Contains("R dump"));
  CHECK_THROWS_WITH(value("d.R", "N = 3\n"), Contains("R dump"));
  CHECK_THROWS_WITH(value("d.xlsx", "PK\3\4\x14\xFF"), Contains("workbook"));
  CHECK_THROWS_WITH(csv("PK\3\4\xFFxl/workbook.xml", {.encoding = "latin1"}), Contains("workbook"));
  CHECK_THROWS_WITH(value("d.xls", "\xD0\xCF\x11\xE0\xA1"), Contains("workbook"));
  CHECK_THROWS_WITH(value("d.rds", "\x1F\x8B\x08"), Contains("R's own"));
  CHECK_THROWS_WITH(value("d.csv.gz", "\x1F\x8B\x08"), Contains("gzip"));
}

TEST_CASE("any date reads back from each of its spellings") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const std::time_t seconds = std::uniform_int_distribution<std::time_t>(0, 3'000'000'000)(random) / 60 * 60;
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    const auto spelt = [&](const char* format) {
      std::string text(80, '\0');
      text.resize(std::strftime(text.data(), text.size(), format, &parts));
      return text;
    };
    const double days = static_cast<double>(seconds) / 86'400;
    for (const char* format : {"%FT%TZ", "%d/%m/%Y %R", "%e-%b-%y %I:%M %p", "%A, %B %e, %Y %T", "%d.%m.%y %T"}) {
      CAPTURE(spelt(format));
      REQUIRE(date_in(spelt(format), DateOrder::dmy).value().days() == Approx(days).epsilon(1e-14));
    }
    REQUIRE(date_in(spelt("%m/%d/%Y %T"), DateOrder::mdy) == date_after(days));
    REQUIRE(date_after(days).value().iso() == spelt(seconds % 86'400 == 0 ? "%F" : "%FT%T"));
  }
  for (const char* text :
       {"", ":", "2024", "31/04/2024", "1/2/3/4", "Mar-24", "10:30", "2024-01-01 25:00", "1 Marsh 2024"})
    CHECK_FALSE(date_in(text, DateOrder::dmy));
}
