#include "engine/wire/executable_format.hpp"

#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>

namespace execgate {
namespace {

using testing::ElementsAre;

// The least that passes for a dynamic loader.
struct SmallElf {
  Elf64_Ehdr header{};
  Elf64_Phdr segments[2]{};
  Elf64_Dyn dynamic[3]{};
  char names[16] = "_dl_debug_state";
  char note[8] = {4, 0, 0, 0, 'G', 'o', 0, 0};

  SmallElf() {
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_type = ET_DYN;
    header.e_machine = EM_AARCH64;
    header.e_phoff = offsetof(SmallElf, segments);
    header.e_phnum = 2;
    segments[0].p_type = PT_DYNAMIC;
    segments[0].p_offset = offsetof(SmallElf, dynamic);
    segments[1].p_offset = offsetof(SmallElf, note);
    segments[1].p_filesz = sizeof note;
    dynamic[0] = {DT_STRTAB, {offsetof(SmallElf, names)}};
    dynamic[1] = {DT_STRSZ, {sizeof names}};
  }
  ReadAt reader(size_t size = sizeof(SmallElf)) const {
    return reader_of({reinterpret_cast<const char*>(this), size});
  }
};

TEST(ExecutableFormat, ScriptsAreReadAsTheKernelReadsThem) {
  EXPECT_THAT(ExecutableFormat::of("#! /bin/env  a b \nc").shebang, ElementsAre("/bin/env", "a b"));
  EXPECT_THAT(ExecutableFormat::of("#!/bin/sh\r\n").shebang, ElementsAre("/bin/sh\r"));
  EXPECT_THAT(ExecutableFormat::of("#!" + std::string(254, 'a')).shebang, ElementsAre());
  EXPECT_EQ(ExecutableFormat::of("\177ELF\1").pointer_size, 4);
}

TEST(ExecutableFormat, ALoaderIsKnownByItsHookWhateverItsClassSays) {
  SmallElf elf;
  EXPECT_TRUE(is_dynamic_loader(elf.reader()));
  EXPECT_FALSE(ElfLinkage::of(elf.reader())->is_static);
  elf.header.e_ident[EI_CLASS] = ELFCLASS32;
  EXPECT_TRUE(is_dynamic_loader(elf.reader()));
  EXPECT_FALSE(ElfLinkage::of(elf.reader()));
  elf.segments[1].p_type = PT_INTERP;
  EXPECT_FALSE(is_dynamic_loader(elf.reader()));
}

TEST(ExecutableFormat, Linkage) {
  SmallElf elf;
  elf.names[0] = 'x';
  EXPECT_THAT(*ElfLinkage::of(elf.reader()), testing::FieldsAre(EM_AARCH64, true, false));
  elf.segments[1].p_type = PT_NOTE;
  EXPECT_TRUE(ElfLinkage::of(elf.reader())->is_go);
}

TEST(ExecutableFormat, AFileThatIsCutShortOrLiesIsNoLoader) {
  SmallElf elf;
  for (size_t size = 0; size < offsetof(SmallElf, note) - 1; ++size)
    EXPECT_FALSE(is_dynamic_loader(elf.reader(size))) << size;
  elf.dynamic[0].d_un.d_ptr = elf.dynamic[1].d_un.d_val = UINT64_MAX;
  EXPECT_FALSE(is_dynamic_loader(elf.reader()));
}

}  // namespace
}  // namespace execgate
