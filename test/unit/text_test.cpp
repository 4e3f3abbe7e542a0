// Reading what users write: files, words and spellings.
#include <muster/id_set.hpp>

#include "framework/toolbox/numbers.hpp"
#include "framework/toolbox/text_file.hpp"
#include "framework/toolbox/words.hpp"
#include "test/support/check.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::test {
namespace {

std::string numbered(BytesView bytes) {
  std::string text;
  for (const auto& line : decode_lines(bytes, "f")) text += concat(line.number, '=', line.text, ';');
  return text;
}

template <class Unit>
Bytes in_units(std::basic_string_view<Unit> text, bool big_endian) {
  Bytes bytes;
  for (const Unit unit : text) {
    for (std::size_t i = 0; i < sizeof unit; ++i)
      bytes += static_cast<char>(unit >> 8 * (big_endian ? sizeof unit - 1 - i : i));
  }
  return bytes;
}

TEST(text_lines_end_in_any_way) {
  CHECK_EQUAL(numbered(""), "");
  CHECK_EQUAL(numbered("a"), "1=a;");
  CHECK_EQUAL(numbered("a\n\nb\r\n\r\nc\rd"), "1=a;2=;3=b;4=;5=c;6=d;");
  CHECK_EQUAL(numbered("\xef\xbb\xbfx\n\xef\xbb\xbfy\n"), "1=x;2=y;");
}

TEST(text_comes_in_any_encoding_of_unicode) {
  const std::string expected = "1=a\u00e9\u20ac;2=\U0001f600;";
  for (const bool big_endian : {false, true}) {
    for (const std::size_t skipped_mark : {0, 1}) {
      const auto narrow = std::u16string_view(u"\ufeffa\u00e9\u20ac\r\n\U0001f600").substr(skipped_mark);
      const auto wide = std::u32string_view(U"\ufeffa\u00e9\u20ac\r\n\U0001f600").substr(skipped_mark);
      CHECK_EQUAL(numbered(in_units(narrow, big_endian)), expected);
      CHECK_EQUAL(numbered(in_units(wide, big_endian)), expected);
    }
  }
}

TEST(text_that_is_binary_or_cut_short_is_refused) {
  using namespace std::string_view_literals;
  for (const auto bytes : {"\177ELF\2\1\1\0\0"sv, "\xff\xfex\0y"sv, "\xff\xfe\x3d\xd8x\0"sv, "\0\0\0\0"sv})
    CHECK_EQUAL(std::string(ERROR_OF(numbered(bytes)).what()), "f: this is not a text file");
}

TEST(text_gives_a_range_only_if_it_is_whole_and_does_not_fall) {
  const auto shown = [](std::string_view item) {
    const auto range = whole_range<std::uint16_t>(item);
    return range ? concat(range->first, " to ", range->second) : "none";
  };
  CHECK_EQUAL(shown("4"), "4 to 4");
  CHECK_EQUAL(shown("04-65535"), "4 to 65535");
  for (const char* bad : {"", "-", "4-", "-4", "5-4", "1-2-3", "1-65536", "1,2"}) CHECK_EQUAL(shown(bad), "none");
}

TEST(text_files_are_read_up_to_a_limit) {
  const TemporaryFolder folder;
  const auto path = folder.write("four", "1234");
  CHECK_EQUAL(read_file(path, "list", 4), "1234");
  CHECK_CONTAINS(ERROR_OF(read_file(path, "list", 3)).what(), "limit of 3 bytes");
  CHECK_CONTAINS(ERROR_OF(read_file("/dev/zero", "list", 100'000)).what(), "limit");
  CHECK_CONTAINS(ERROR_OF(read_file(folder.path(), "list")).what(), "Is a directory");
  CHECK_EQUAL(ERROR_OF(read_file(path + "x", "list")).status(), status::usage);
}

TEST(text_is_built_from_strings_characters_and_numbers) {
  CHECK_EQUAL(concat("a", ' ', -7, ' ', std::uint8_t{65}, ' ', 1.5, ' ', 0.1F), "a -7 65 1.5 0.1");
}

TEST(text_joins_a_set_of_ids_like_any_other_range) {
  static_assert(std::ranges::forward_range<IdSet>);
  IdSet ids = IdSet::between(1, 3);
  ids.insert(8);
  CHECK_EQUAL(join(std::vector(ids.begin(), ids.end()), "+"), "1+2+8");
}

TEST(words_split_as_in_a_shell) {
  CHECK_EQUAL(join(split_words(R"( a  'b c'"d \" \n" e\ f '' g#h $i # j)"), "|"), R"(a|b cd " \n|e f||g#h|$i)");
  CHECK_CONTAINS(ERROR_OF(split_words("a 'b")).what(), "not closed");
  CHECK_CONTAINS(ERROR_OF(split_words("a \\")).what(), "backslash");
  const std::string awkward = "it's \"$x\" \\ #";
  CHECK(split_words(shell_word(awkward)) == std::vector{awkward});
}

TEST(words_that_are_misspelt_find_their_nearest) {
  const std::vector<std::string> known{"ring", "rcd", "bruck", "direct"};
  for (const char* slip : {"rnig", "rin", "rings", "RING", "rong"}) CHECK(nearest_spelling(slip, known) == "ring");
  for (const char* other : {"", "tree", "x"}) CHECK(!nearest_spelling(other, known));
  CHECK(!nearest_spelling(std::string(1'000'000, 'r'), known));
}

TEST(words_in_messages_carry_no_control_characters) {
  CHECK_EQUAL(in_quotes("a\033[2J\n"), "'a\\x1b[2J\\x0a'");
  CHECK_EQUAL(in_quotes("a\u00a0="), "'a\\u00a0='");
  CHECK(in_quotes(std::string(5000, 'x')).size() < 300);
}

}  // namespace
}  // namespace muster::test
