#include "launcher/snapshots/objects.hpp"

// The newer interface would bring all of OpenSSL into the supervisor.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <linux/fs.h>
#include <openssl/sha.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <bit>

#include "launcher/base/leftovers.hpp"

namespace execgate {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

constexpr uint64_t block_size = 4096;
constexpr size_t min_shared_size = 4 * block_size;
constexpr uint64_t flush_interval = uint64_t{8} << 20U;
// A power cut may leave any part of a pack up to this size unwritten, so all of it is checked when it is
// loaded.
constexpr uint64_t max_unsynced_size = uint64_t{256} << 10U;
constexpr size_t max_open_packs = 16;
constexpr uint64_t small_pack_size = uint64_t{4} << 20U;

Result<> read_at(int file, void* buffer, size_t size, uint64_t offset) {
  const ssize_t count = ::pread(file, buffer, size, static_cast<off_t>(offset));
  TRY(checked(count, "read"));
  if (static_cast<size_t>(count) != size) return fail("it is cut short");
  return {};
}

Result<> write_at(int file, std::string_view bytes, uint64_t offset) {
  TRY(checked(::lseek(file, static_cast<off_t>(offset), SEEK_SET), "seek"));
  return write_all(file, bytes);
}

// A snapshot must not be what fills the user's disk.
Result<> check_room(int file) {
  struct statvfs disk{};
  if (::fstatvfs(file, &disk) != 0) return {};
  const uint64_t reserve = std::min<uint64_t>(disk.f_blocks * disk.f_frsize / 50, uint64_t{1} << 30U);
  if (disk.f_bavail * disk.f_frsize < reserve)
    return fail("it would leave less than {} MiB free on the state folder's disk", reserve >> 20U);
  return {};
}

Failure in_folder(const std::string& folder, const Error& error) {
  return error.code != 0 ? system_failure(printable(folder), error.code) : Failure(error);
}

}  // namespace

Digest digest_of(std::string_view bytes) {
  Digest digest;
  SHA256_CTX state;
  ::SHA256_Init(&state);
  ::SHA256_Update(&state, bytes.data(), bytes.size());
  ::SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &state);
  return digest;
}

std::vector<Digest> digests_in(const Content& content) {
  std::vector<Digest> digests(content.size() / sizeof(Digest));
  if (!digests.empty()) std::memcpy(digests.data(), content.data(), digests.size() * sizeof(Digest));
  return digests;
}

Result<> Objects::load_pack(const std::string& name) {
  const std::string path = folder_ + "/" + name;
  Fd file = TRY(open_file(path, O_RDONLY));
  const uint64_t size = TRY(status_of(file.get())).st_size;
  uint64_t count = 0;
  using Row = std::pair<Digest, Place>;
  TRY(read_at(file.get(), &count, sizeof count, size - std::min<uint64_t>(size, sizeof count)));
  if (count > (size - sizeof count) / sizeof(Row)) return fail("it has no index");
  std::vector<Row> rows(count);
  TRY(read_at(file.get(), rows.data(), count * sizeof(Row), size - sizeof count - count * sizeof(Row)));
  if (size <= max_unsynced_size) {
    const std::string bytes = TRY(read_all(file.get(), max_unsynced_size));
    std::erase_if(rows, [&](const Row& row) {
      return row.second.offset > bytes.size() ||
             digest_of(std::string_view(bytes).substr(row.second.offset, row.second.size)) != row.first;
    });
  }
  if (count > committed_.size()) committed_.reserve(committed_.size() + count);
  for (auto& [digest, place] : rows) {
    place.pack = packs_.size();
    if (place.size <= chunk_size) committed_.emplace(digest, place);
  }
  const bool stays_open = packs_.size() < (size > max_unsynced_size ? 8 : 1) * max_open_packs;
  packs_.push_back({path, stays_open ? std::move(file) : Fd()});
  return {};
}

Result<> Objects::load() {
  for (const std::string& name : TRY(list_folder(folder_))) {
    if (!name.ends_with(".pack") || loaded_.contains(name)) continue;
    // The chunks of a damaged pack count as missing, so the next snapshot stores them again.
    if (const auto read = load_pack(name); !read && read.error().code != 0) return Failure(read.error());
    loaded_.insert(name);
  }
  return {};
}

bool Objects::share(std::string_view chunk, Source source) {
  if (!can_share_ || source.file < 0 || chunk.size() < min_shared_size) return false;
  const uint64_t offset = (draft_size_ + block_size - 1) / block_size * block_size;
  file_clone_range range{source.file, source.offset, chunk.size(), offset};
  if (::ioctl(draft_.get(), FICLONERANGE, &range) != 0) {
    can_share_ = errno == EINVAL;  // as where the file has grown
    return false;
  }
  draft_size_ = offset;
  // The file may have changed since it was hashed.
  std::string again(chunk.size(), '\0');
  return read_at(source.file, again.data(), again.size(), source.offset) && again == chunk;
}

Result<> Objects::append(const Digest& digest, std::string_view chunk, Source source) {
  const std::scoped_lock lock(draft_mutex_);
  if (drafted_.contains(digest)) return {};
  if (!draft_) {
    remove_abandoned(folder_, ".draft");
    uint64_t random = 0;
    TRY(checked(::getrandom(&random, sizeof random, 0), "getrandom"));
    draft_path_ = fmt::format("{}/{:016x}.draft", folder_, random);
    draft_ = TRY(open_file(draft_path_, O_RDWR | O_CREAT | O_EXCL, 0600));
    ::flock(draft_.get(), LOCK_EX);
  }
  if (!share(chunk, source)) {
    TRY(write_at(draft_.get(), chunk, draft_size_));
    unflushed_ += chunk.size();
  }
  drafted_[digest] = {draft_size_, static_cast<uint32_t>(chunk.size())};
  draft_size_ += chunk.size();
  if (unflushed_ < flush_interval) return {};
  // The disk works while the rest is read.
  unflushed_ = 0;
  ::sync_file_range(draft_.get(), 0, static_cast<off_t>(draft_size_ / block_size * block_size),
                    SYNC_FILE_RANGE_WRITE);
  return check_room(draft_.get());
}

Result<> Objects::put_chunk(std::string_view chunk, Source source, Content& content) {
  const Digest digest = digest_of(chunk);
  content.append(digest.data(), digest.size());
  if (committed_.contains(digest)) return {};
  const auto appended = append(digest, chunk, source);
  return appended ? appended : in_folder(folder_, appended.error());
}

Result<Content> Objects::put(std::string_view bytes) {
  Content content;
  for (size_t at = 0; at < bytes.size(); at += chunk_size)
    TRY(put_chunk(bytes.substr(at, chunk_size), {}, content));
  return content;
}

Result<> Objects::commit() {
  if (!draft_) return {};
  const std::vector<std::pair<Digest, Place>> rows(drafted_.begin(), drafted_.end());
  const uint64_t count = rows.size();
  const std::string path = draft_path_.substr(0, draft_path_.rfind('.')) + ".pack";
  const auto written = [&]() -> Result<> {
    TRY(write_at(draft_.get(), {reinterpret_cast<const char*>(rows.data()), count * sizeof rows[0]},
                 draft_size_));
    TRY(write_all(draft_.get(), {reinterpret_cast<const char*>(&count), sizeof count}));
    if (draft_size_ + count * sizeof rows[0] + sizeof count > max_unsynced_size)
      TRY(checked(::fdatasync(draft_.get()), "sync"));
    TRY(checked(::rename(draft_path_.c_str(), path.c_str()), "rename"));
    unsynced_.push_back(std::move(draft_));
    return {};
  }();
  discard();
  if (!written) return in_folder(folder_, written.error());
  return load();
}

Result<> Objects::sync() {
  if (unsynced_.empty()) return {};
  for (const Fd& pack : std::exchange(unsynced_, {}))
    TRY(checked(::fdatasync(pack.get()), printable(folder_)));
  return checked(::fsync(TRY(open_file(folder_, O_RDONLY | O_DIRECTORY)).get()), printable(folder_));
}

void Objects::discard() {
  if (draft_) ::unlink(draft_path_.c_str());
  draft_.reset();
  drafted_ = {};
  draft_size_ = unflushed_ = 0;
}

bool Objects::is_committed(const Content& content) const {
  Digest digest;
  for (size_t at = 0; at < content.size(); at += sizeof digest) {
    content.copy(digest.data(), sizeof digest, at);
    if (!committed_.contains(digest)) return false;
  }
  return true;
}

uint64_t Objects::size_of(const Digest& digest) const {
  const auto found = committed_.find(digest);
  return found == committed_.end() ? 0 : found->second.size;
}

Result<> Objects::read_chunk(const Digest& digest, std::string& chunk) const {
  const auto read_from = [&](int file, const Place& place) {
    chunk.resize(place.size);
    return read_at(file, chunk.data(), place.size, place.offset);
  };
  if (const auto found = committed_.find(digest); found != committed_.end()) {
    const Pack& pack = packs_[found->second.pack];
    const Fd opened = pack.file ? Fd() : TRY(open_file(pack.path, O_RDONLY));
    TRY(read_from((pack.file ? pack.file : opened).get(), found->second));
  } else {
    const std::scoped_lock lock(draft_mutex_);
    if (!drafted_.contains(digest)) return fail("some content is missing");
    TRY(read_from(draft_.get(), drafted_.at(digest)));
  }
  if (digest_of(chunk) != digest) return fail("some content is damaged");
  return {};
}

Result<> Objects::read(const Content& content, const std::function<Result<>(std::string_view)>& use) const {
  std::string chunk;
  for (const Digest& digest : digests_in(content)) {
    if (auto found = read_chunk(digest, chunk); !found) {
      found.error().message.insert(0, fmt::format("cannot read the snapshots in {}: ", printable(folder_)));
      return found;
    }
    TRY(use(chunk));
  }
  return {};
}

Result<std::string> Objects::read(const Content& content) const {
  std::string bytes;
  TRY(read(content, [&](std::string_view chunk) -> Result<> {
    bytes += chunk;
    return {};
  }));
  return bytes;
}

Result<> Objects::keep_only(const DigestSet& wanted) {
  std::vector<std::vector<std::pair<uint64_t, Digest>>> kept(packs_.size());
  std::vector<uint64_t> kept_size(packs_.size());
  for (const auto& [digest, place] : committed_) {
    if (!wanted.contains(digest)) continue;
    kept[place.pack].emplace_back(place.offset, digest);
    kept_size[place.pack] += place.size + sizeof digest + sizeof place;
  }
  // These go first, as they make room for the copies.
  for (size_t pack = 0; pack < kept.size(); ++pack) {
    if (!kept[pack].empty()) continue;
    ::unlink(packs_[pack].path.c_str());
    packs_[pack].file.reset();
  }
  Words copied;
  std::string chunk;
  for (size_t pack = 0; pack < kept.size(); ++pack) {
    if (kept[pack].empty()) continue;
    const Fd file = TRY(open_file(packs_[pack].path, O_RDONLY));
    const uint64_t size = TRY(status_of(file.get())).st_size;
    if (size > small_pack_size && kept_size[pack] > size / 4 * 3) continue;
    std::ranges::sort(kept[pack]);
    for (const auto& [offset, digest] : kept[pack]) {
      TRY(read_chunk(digest, chunk));
      TRY(append(digest, chunk, {offset % block_size == 0 ? file.get() : -1, offset}));
    }
    copied.push_back(packs_[pack].path);
  }
  TRY(commit());
  TRY(sync());
  for (const std::string& path : copied) ::unlink(path.c_str());
  packs_.clear();
  loaded_.clear();
  committed_.clear();
  return load();
}

}  // namespace execgate
