#include "engine/hosts/name_book.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(NameBook, PlaceholdersLeadBackToTheirNamesAlsoWhenReused) {
  NameBook book("");
  const Address first = book.placeholder("a.test");
  EXPECT_EQ(book.placeholder("a.test"), first);
  EXPECT_EQ(book.name_behind(NameBook::as_v6(first)), "a.test");
  EXPECT_EQ(book.name_behind(Address::from_v4(first.v4() + 1)), "");
  for (int i = 0; i < 70000; ++i) book.placeholder("n" + std::to_string(i));
  EXPECT_NE(book.name_behind(first), "a.test");
  EXPECT_EQ(book.name_behind(book.placeholder("a.test")), "a.test");
}

TEST(NameBook, ReadsHostsFilesAsPeopleWriteThem) {
  NameBook book("# 10.0.0.9 no\r\n10.0.0.1\tA.test  b.test # c.test\r\nnonsense\n::2 a.test");
  EXPECT_EQ(book.listed_names(*Address::parse("10.0.0.1")).size(), 2);
  EXPECT_EQ(book.listed_addresses("a.test").size(), 2);
  EXPECT_TRUE(book.listed_addresses("c.test").empty());
}

}  // namespace
}  // namespace execgate
