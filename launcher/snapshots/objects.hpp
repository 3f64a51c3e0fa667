#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <mutex>
#include <set>
#include <unordered_set>

#include "launcher/base/io.hpp"

namespace execgate {

// Names some bytes: the SHA-256 digests of their chunks, one after another. Empty for no bytes.
using Content = std::string;

using Digest = std::array<char, 32>;
Digest digest_of(std::string_view bytes);
std::vector<Digest> digests_in(const Content& content);

struct DigestHash {
  size_t operator()(const Digest& digest) const noexcept {
    size_t start = 0;
    std::memcpy(&start, digest.data(), sizeof start);
    return start;
  }
};
using DigestSet = std::unordered_set<Digest, DigestHash>;

// The chunks in a folder of packs, each stored once. A pack is chunks, their index and its length, and never
// changes once it has its name. Threads may put and read at once; all else is for one thread.
class Objects {
 public:
  static constexpr size_t chunk_size = size_t{1} << 20U;

  explicit Objects(std::string folder) : folder_(std::move(folder)) {}
  ~Objects() { discard(); }

  // Takes in the packs that have appeared since the last call.
  Result<> load();

  // Where a chunk lies in a file, so that the file system can share it.
  struct Source {
    int file = -1;
    uint64_t offset = 0;
  };
  Result<> put_chunk(std::string_view chunk, Source source, Content& content);
  Result<Content> put(std::string_view bytes);
  // What was put can be read at once, but outlives this object only after commit(), and a power cut only
  // after sync().
  Result<> commit();
  Result<> sync();
  void discard();

  bool is_committed(const Content& content) const;
  uint64_t size_of(const Digest& digest) const;
  // Each chunk is checked against its digest.
  Result<> read(const Content& content, const std::function<Result<>(std::string_view)>& use) const;
  Result<std::string> read(const Content& content) const;

  // Frees the space of all other chunks, and joins small packs. Nobody else may be using the folder.
  Result<> keep_only(const DigestSet& wanted);

 private:
  struct Place {
    uint64_t offset = 0;
    uint32_t size = 0;
    uint32_t pack = 0;  // in packs_; 0 on disk
  };
  using Index = boost::unordered_flat_map<Digest, Place, DigestHash>;

  Result<> load_pack(const std::string& name);
  Result<> append(const Digest& digest, std::string_view chunk, Source source);
  bool share(std::string_view chunk, Source source);
  Result<> read_chunk(const Digest& digest, std::string& chunk) const;

  std::string folder_;
  struct Pack {
    std::string path;
    Fd file;  // only the first few stay open
  };
  std::vector<Pack> packs_;
  std::set<std::string> loaded_;
  Index committed_;

  mutable std::mutex draft_mutex_;
  Index drafted_;
  Fd draft_;
  std::string draft_path_;
  uint64_t draft_size_ = 0;
  uint64_t unflushed_ = 0;
  bool can_share_ = true;
  std::vector<Fd> unsynced_;
};

}  // namespace execgate
