#pragma once

#include <map>

#include "engine/commands/pattern.hpp"

namespace execgate {

// A row of the table of what is known about programs.
struct ToolEntry {
  enum Trait : unsigned {
    abbreviates = 1U << 0,    // a long flag may be cut short
    subcommands = 1U << 1,    // its first operand says what it does
    options_first = 1U << 2,  // nothing after the first operand is its flag
    single_dash = 1U << 3,    // `-abc` is one flag
    unordered = 1U << 4,      // it does the same to each operand
    versioned = 1U << 5,      // its name may end in a version
    hosts = 1U << 6,          // an operand may be a bare host name
    shell = 1U << 7,
    wrapper = 1U << 8,         // it does nothing but start the command in its operands
    interpreter = 1U << 9,     // its first operand is a script
    applets = 1U << 10,        // its first operand is one of the programs that it can be
    runs_operand = 1U << 11,   // its first operand is a program of the caller's choice
    runs_anything = 1U << 12,  // so is everything that it starts
    bundles = 1U << 13,        // its first argument may be flags without a dash
    removes = 1U << 14,        // it removes or empties the files in its operands
    reads_code = 1U << 15,  // from its input, unless it has more operands than its own, or a `!` or `<` flag
  };

  // Programs that share this row, with a space between them. `a|b` are two names of one program.
  std::string_view names;
  unsigned traits = 0;
  // Words with a space between them:
  //   -r|-R|--recursive  the spellings of one flag, followed by any of these marks:
  //       =  it takes a value         ?  it may have a value attached    @  its value counts as an operand
  //       !  it names a program       ~  it does not change what is done %  no command follows it
  //       #  with it, nothing is lost ^  it undoes a `#` flag
  //       <  its value is a file of code; without a value, it passes its input on
  //       >-a,-b  it is short for other flags         >-c=x  it makes `x` the default of `-c`
  //   [push|pull]        what follows is for these subcommands; `[]` is for before any subcommand
  //   ...                nothing after this subcommand's first operand is a flag
  //   ++                 another subcommand follows this one
  //   a|b>c,-d           an operand `a` or `b` means `c` with the flag `-d`; `*` carries text
  std::string_view flags{};
  // `a|b c>d e`, with commas between: the subcommands `a` and `b c` mean `d e`. `in[stall]` may be cut short
  // down to `in`, and `*` carries a word over. A flag that the tool lacks may mark a narrower meaning.
  std::string_view synonyms{};
  // Subcommands, with commas between, whose next operand is a program of the caller's choice.
  std::string_view launching{};
  // `*`: it starts no program of the caller's choice but in the ways marked here. Else the subcommands that
  // run a script of the project, whose name is therefore no program's.
  std::string_view closed{};
  // Globs for the values with which a `!` flag names no program after all.
  std::string_view inert_values{};
  size_t own_operands = 0;  // a wrapper's, before the command
  // Globs for each SUBCOMMAND of the programs NAME-SUBCOMMAND. A tool that has some also starts itself.
  std::string_view helpers{};
  // `a|b>c`: the subcommands `a` and `b` are the program `c`. `*` is the program in the next operand.
  std::string_view stands_for{};
  // `a b>c`: the subcommands `a` and `b` start the program `c` for their own work.
  std::string_view plumbing{};
  // Subcommands, with commas between, that need no program but a pager. `a $` is `a` with no other operand.
  std::string_view reading{};
  // Globs for its own subcommands, where any other is an alias, and so a command of the caller's choice.
  std::string_view built_in{};
};

struct FlagSpec {
  std::string_view spellings{};
  std::string_view marks{};
  std::string_view short_for{};
  bool has(char mark) const { return marks.find(mark) != std::string_view::npos; }
};

// What holds for one subcommand, or for the whole tool.
struct Section {
  std::map<std::string_view, FlagSpec> flags{};  // by each spelling
  std::vector<std::pair<std::string_view, std::string_view>> operand_synonyms{};
  bool options_first = false;
  bool is_group = false;
};

struct Synonym {
  std::vector<std::string_view> from, to;
};

// A row, parsed on its first use.
class Tool {
 public:
  // An unknown program gets a tool of which nothing is known.
  static const Tool& named(std::string_view name);
  explicit Tool(const ToolEntry& entry);

  bool is(unsigned any_of_traits) const { return (entry_->traits & any_of_traits) != 0; }
  bool is_known() const { return !entry_->names.empty(); }
  const ToolEntry& entry() const { return *entry_; }
  const Section& everywhere() const { return everywhere_; }
  const std::vector<Synonym>& synonyms() const { return synonyms_; }
  // Null where the table has none. The empty name is for before any subcommand.
  const Section* section(std::string_view subcommand) const;
  // Whether the program NAME-SUBCOMMAND is that subcommand of this tool.
  bool has_helper(std::string_view subcommand) const { return any_glob_matches(entry_->helpers, subcommand); }
  // The names of the program that goes by this one, this one among them.
  Words aliases(std::string_view name) const;

 private:
  const ToolEntry* entry_;
  Section everywhere_;
  std::map<std::string_view, Section> sections_;
  std::vector<Synonym> synonyms_;
};

// The parts of the table.
std::span<const ToolEntry> system_tools();
std::span<const ToolEntry> carrier_tools();
std::span<const ToolEntry> language_tools();
std::span<const ToolEntry> service_tools();

// What a reading command may start, a pattern a line: pagers, and the filter of Git LFS with what that needs.
inline constexpr std::string_view reading_helpers =
    "less *\nmore *\nmost *\npager *\ncat\ndelta *\nbat *\nbatcat *\ndiff-so-fancy *\ndiff-highlight\n"
    "git-lfs filter-process\ngit version\ngit config --includes -l\ngit config --includes --list\n"
    "git -c filter.lfs.smudge= -c filter.lfs.clean= -c filter.lfs.process= -c filter.lfs.required=false "
    "rev-parse *\n"
    "git rev-parse *\nuname *";

// Binaries that are several programs, chosen by the name that they are started under.
inline constexpr std::string_view multi_call_binaries =
    "busybox toybox coreutils rustup volta-shim mise ccache snap pgrep systemctl kmod xz pg_wrapper "
    "aqua-proxy proto-shim lvm";

}  // namespace execgate
