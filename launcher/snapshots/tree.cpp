#include "launcher/snapshots/tree.hpp"

#include <algorithm>
#include <type_traits>

namespace execgate {
namespace {

// The name and the content follow it.
struct StoredEntry {
  TreeEntry::Kind kind;
  uint32_t mode, user, group;
  TreeEntry::Stamp stamp;
  uint32_t name_size, content_size;
};
static_assert(std::has_unique_object_representations_v<StoredEntry> && sizeof(StoredEntry) == 56);

int64_t nanoseconds_of(const timespec& time) {
  // A file's owner can set any time, so this may wrap.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

TreeEntry::Stamp TreeEntry::Stamp::of(const struct stat& status) {
  return {static_cast<uint64_t>(status.st_size), status.st_ino, nanoseconds_of(status.st_mtim),
          nanoseconds_of(status.st_ctim)};
}

std::string_view TreeEntry::why_left_out() const {
  return std::array{"", "", "", "can be rebuilt", "over 100 MiB", "unreadable", "not a plain file", "hidden"}
      .at(static_cast<size_t>(kind));
}

Result<Content> write_tree(Objects& objects, const Tree& tree) {
  std::string bytes;
  bytes.reserve(tree.size() * 2 * sizeof(StoredEntry));
  for (const TreeEntry& entry : tree) {
    const StoredEntry stored{entry.kind,
                             entry.mode,
                             entry.user,
                             entry.group,
                             entry.stamp,
                             static_cast<uint32_t>(entry.name.size()),
                             static_cast<uint32_t>(entry.content.size())};
    bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored)
        .append(entry.name)
        .append(entry.content);
  }
  return objects.put(bytes);
}

Result<Tree> read_tree(const Objects& objects, const Content& content) {
  const std::string bytes = TRY(objects.read(content));
  Tree tree;
  tree.reserve(bytes.size() / (sizeof(StoredEntry) + sizeof(Digest)));
  for (std::string_view rest = bytes; !rest.empty();) {
    StoredEntry stored{};
    std::memcpy(&stored, rest.data(), std::min(sizeof stored, rest.size()));
    const size_t size = sizeof stored + size_t{stored.name_size} + stored.content_size;
    if (size > rest.size() || stored.kind > TreeEntry::Kind::hidden) return fail("a snapshot is damaged");
    tree.push_back({std::string(rest.substr(sizeof stored, stored.name_size)), stored.kind, stored.mode,
                    stored.user, stored.group, stored.stamp,
                    std::string(rest.substr(size - stored.content_size, stored.content_size))});
    rest.remove_prefix(size);
  }
  return tree;
}

const TreeEntry* entry_named(const Tree& tree, std::string_view name) {
  const auto found = std::ranges::lower_bound(tree, name, std::less<>(), &TreeEntry::name);
  return found != tree.end() && found->name == name ? &*found : nullptr;
}

Result<std::optional<TreeEntry>> entry_at(const Objects& objects, const Content& top, std::string_view path) {
  std::vector<std::string_view> names = split(path, '/');
  names.insert(names.begin(), workspace_entry);
  TreeEntry entry{.name = "", .kind = TreeEntry::Kind::folder, .content = top};
  for (const std::string_view name : names) {
    const Tree tree = entry.is_folder() ? TRY(read_tree(objects, entry.content)) : Tree();
    const TreeEntry* found = entry_named(tree, name);
    if (found == nullptr) return std::nullopt;
    entry = *found;
  }
  return entry;
}

Result<Tree> left_out_of(const Objects& objects, const Content& top) {
  const Tree entries = TRY(read_tree(objects, top));
  const TreeEntry* list = entry_named(entries, left_out_entry);
  return read_tree(objects, list != nullptr ? list->content : "");
}

}  // namespace execgate
