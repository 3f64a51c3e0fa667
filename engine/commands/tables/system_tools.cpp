#include "engine/commands/tool.hpp"

namespace execgate {

// Programs for files and text.
std::span<const ToolEntry> system_tools() {
  using enum ToolEntry::Trait;
  static constexpr ToolEntry table[] = {
      {.names = "rm",
       .traits = abbreviates | unordered | removes,
       .flags = "-r|-R|--recursive -f|--force -d|--dir -i -I --interactive? -v|--verbose~ --one-file-system~ "
                "--no-preserve-root~ --preserve-root?~"},
      {.names = "cp",
       .traits = abbreviates,
       .flags = "-r|-R|--recursive -a|--archive>-r,-d,-p -f|--force -i|--interactive -l|--link -d -H "
                "-p|--preserve? "
                "-L|--dereference -P|--no-dereference -n|--no-clobber -s|--symbolic-link -S|--suffix= "
                "-t|--target-directory=@ -T|--no-target-directory -u|--update? -v|--verbose~ -b|--backup? "
                "-x|--one-file-system"},
      {.names = "mv",
       .traits = abbreviates,
       .flags =
           "-f|--force -i|--interactive -n|--no-clobber -S|--suffix= -t|--target-directory=@ -b|--backup? "
           "-T|--no-target-directory -u|--update? -v|--verbose~ -Z|--context"},
      {.names = "ln",
       .traits = abbreviates,
       .flags = "-s|--symbolic -f|--force -n|--no-dereference -r|--relative -t|--target-directory=@ "
                "-T|--no-target-directory -v|--verbose~"},
      {.names = "chmod",
       .traits = abbreviates | unordered,
       .flags =
           "-R|--recursive -c|--changes~ -f|--silent|--quiet~ -v|--verbose~ --no-preserve-root~ --reference= "
           "00*|0*|=*>* a+rwx|a=rwx|ugo+rwx|ugo=rwx|u=rwx,g=rwx,o=rwx|u+rwx,g+rwx,o+rwx>777 "
           "a=rw|ugo=rw>666 a+x|ugo+x>+x a+w|ugo+w>+w a+s|ug+s>+s"},
      {.names = "chown chgrp",
       .traits = abbreviates | unordered,
       .flags =
           "-R|--recursive -c|--changes~ -f|--silent|--quiet~ -v|--verbose~ --no-preserve-root~ --reference= "
           "-h|--no-dereference --dereference --from= -H -L -P 0|+0|0:*|root:*|root.*>root"},
      {.names = "cat head tail less touch mkdir rmdir dd tee", .traits = abbreviates | unordered},
      {.names = "unlink rimraf", .traits = unordered | removes},
      {.names = "shred truncate",
       .traits = abbreviates | unordered | removes,
       .flags = "-s|--size= -n|--iterations="},
      {.names = "grep",
       .traits = abbreviates,
       .flags = "-r|--recursive -R|--dereference-recursive -e|--regexp=@ -f|--file= -i|--ignore-case "
                "-n|--line-number -l|--files-with-matches -v|--invert-match"},
      {.names = "find",
       .traits = single_dash | unordered | removes,
       .flags = "-exec=! -execdir=! -ok=! -okdir=! -name= -iname= -path= -ipath= -regex= -type= -maxdepth= "
                "-mindepth= -printf= -delete",
       .closed = "*"},
      {.names = "fd|fdfind", .flags = "-x|--exec=! -X|--exec-batch=!", .closed = "*"},
      {.names = "rg", .flags = "--pre=! --hostname-bin=! -e|--regexp=@", .closed = "*"},
      {.names = "sort", .traits = abbreviates, .flags = "--compress-program=!"},
      {.names = "split", .traits = abbreviates, .flags = "--filter=!"},
      {.names = "zip", .flags = "-TT|--unzip-command=!"},
      {.names = "man", .traits = abbreviates, .flags = "-P|--pager=! -H|--html?! -C|--config-file=!"},
      {.names = "tar",
       .traits = abbreviates | bundles,
       .flags =
           "-x|--extract|--get -c|--create -t|--list -f|--file= -C|--directory= -z|--gzip -v|--verbose~ "
           "-I|--use-compress-program=! --to-command=! --checkpoint? --checkpoint-action=! --rsh-command=! "
           "-F|--info-script|--new-volume-script=! --rmt-command=!"},
      {.names = "sed",
       .traits = abbreviates | runs_anything,
       .flags = "-i|--in-place? -e|--expression=@ -f|--file=<"},
      {.names = "awk|gawk|mawk|nawk", .traits = runs_anything, .flags = "-f|--file=<"},
      {.names = "vi vim nvim emacs", .traits = runs_anything},
      {.names = "ex ed sqlite3",
       .traits = runs_anything | reads_code,
       .flags = "-header -json -csv -column -line -readonly",
       .own_operands = 1},
      {.names = "install", .traits = abbreviates, .flags = "--strip-program=!"},
      {.names = "sdiff diff3", .traits = abbreviates, .flags = "--diff-program=!"},
  };
  return table;
}

}  // namespace execgate
