#include "runtime/io/formats.hpp"

#include <algorithm>

#include "lang/base/diagnostic.hpp"
#include "lang/base/spelling.hpp"
#include "runtime/io/text_file.hpp"

namespace bmod {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view start, kind, advice;
};

constexpr std::string_view save_sheet = "open it in a spreadsheet program, and save the sheet as CSV UTF-8";
constexpr std::string_view save_from_r = "load it in R, and save a table with write.csv(d, \"d.csv\")";
constexpr std::string_view export_table = "export the table as CSV";
constexpr std::string_view unpack = "unpack it, and read the CSV or JSON file that it holds";

constexpr Format binary_formats[] = {
    {"\xD0\xCF\x11\xE0", "an Excel workbook", save_sheet},
    {"PK\3\4", "a zip archive", unpack},
    {"\x1F\x8B", "compressed with gzip", unpack},
    {"\xFD"
     "7zXZ",
     "compressed with xz", unpack},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", unpack},
    {"PAR1\x15", "a Parquet file", export_table},
    {"ARROW1\0"sv, "an Arrow file", export_table},
    {"SQLite format 3\0"sv, "an SQLite database", export_table},
    {"$FL2@", "an SPSS file", export_table},
    {"<stata_dta>", "a Stata file", export_table},
    {"%PDF-", "a PDF document", export_table},
};

Error other_format(std::string_view name, std::string_view kind, std::string_view advice) {
  return Error("{} is {}, and bmod reads CSV, TSV and JSON", name, kind).hint("{}", advice);
}

std::string_view after_comments(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('#')) return text;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

// As dump, stan_rdump and dput write it, and as BUGS takes it.
bool is_r_dump(std::string_view opening) {
  if (opening.starts_with("list(") || opening.starts_with("structure(")) return true;
  const std::size_t after_name = opening.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._\"'`");
  if (after_name == 0 || after_name == opening.npos) return false;
  opening.remove_prefix(std::min(opening.find_first_not_of(' ', after_name), opening.size()));
  return opening.starts_with("<-");
}

}  // namespace

void refuse_binary_formats(std::string_view bytes, std::string_view name) {
  const std::string extension = extension_of(name);
  const bool is_workbook =
      bytes.starts_with("PK\3\4") &&
      (bytes.find("xl/workbook") != bytes.npos || bytes.find("opendocument.spread") != bytes.npos ||
       extension.starts_with(".xls") || extension == ".ods" || extension == ".numbers");
  if (is_workbook) throw other_format(name, "a spreadsheet workbook", save_sheet);
  if (extension == ".rds" || extension == ".rda" || extension == ".rdata")
    throw other_format(name, "one of R's own data files", save_from_r);
  for (const Format& format : binary_formats) {
    if (bytes.starts_with(format.start)) throw other_format(name, format.kind, format.advice);
  }
}

void refuse_text_formats(std::string_view text, std::string_view name) {
  std::string opening(after_comments(text).substr(0, 200));
  std::erase_if(opening, [](char c) { return (c & 0x80) != 0; });
  opening = caseless(opening);
  const std::string extension = extension_of(name);
  if (is_r_dump(opening) || ((extension == ".r" || extension == ".rdump") && opening.find('=') != opening.npos)) {
    throw other_format(name, "an R dump file",
                       "save it as JSON: in R, source it into a list, and write that with "
                       "jsonlite::write_json(x, \"x.json\", auto_unbox = TRUE, digits = NA)");
  }
  for (const std::string_view tag : {"<?xml", "<!doctype", "<html", "<table"}) {
    if (opening.starts_with(tag)) throw other_format(name, "a web page or a workbook in XML", save_sheet);
  }
}

}  // namespace bmod
