#include "engine/http/inflater.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

namespace execgate {

// Where this fails, so does inflate().
Inflater::Inflater() : stream_(std::make_unique<z_stream>()) {
  constexpr int either_header = 32;
  inflateInit2(stream_.get(), MAX_WBITS + either_header);
}

Inflater::~Inflater() {
  inflateEnd(stream_.get());
}

Result<> Inflater::add(std::string_view bytes, std::string& out) {
  stream_->next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream_->avail_in = bytes.size();
  std::array<char, 16384> piece;
  for (bool more = !bytes.empty(); more;) {
    stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
    stream_->avail_out = piece.size();
    const int status = inflate(stream_.get(), Z_SYNC_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      return fail("it cannot be decompressed");
    out.append(piece.data(), piece.size() - stream_->avail_out);
    is_whole_ = status == Z_STREAM_END;
    more = stream_->avail_in > 0 || (stream_->avail_out == 0 && !is_whole_);
    // gzip may have several members.
    if (is_whole_) inflateReset(stream_.get());
  }
  return {};
}

}  // namespace execgate
