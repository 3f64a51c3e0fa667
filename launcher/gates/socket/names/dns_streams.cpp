#include "launcher/gates/socket/names/dns_streams.hpp"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "engine/wire/byte_reader.hpp"

namespace execgate {

Result<> DnsStreams::serve(Fd client, Caller caller) {
  const int fd = client.get();
  auto stream = std::make_shared<Stream>(Stream{std::move(client), std::move(caller)});
  stream->watch =
      TRY(loop_.watch(fd, EPOLLIN, [this, fd](uint32_t) { receive(std::shared_ptr(streams_.at(fd))); }));
  streams_[fd] = std::move(stream);
  return {};
}

// Replies that are still awaited keep the stream open after the client's last query.
void DnsStreams::receive(const std::shared_ptr<Stream>& stream) {
  std::array<char, 4096> buffer;
  const ssize_t size = recv(stream->client.get(), buffer.data(), buffer.size(), 0);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) {
    streams_.erase(stream->client.get());
    stream->watch = {};
    return;
  }
  stream->unread.append(buffer.data(), size);
  while (true) {
    ByteReader reader(stream->unread);
    const auto query = DnsQuery::parse(reader.counted(2));
    if (reader.overran()) return;
    stream->unread = std::string(reader.rest());
    if (!query) continue;
    names_.answer(*query, stream->caller, [stream](const std::string& reply) {
      const std::string framed = framed_for_tcp(reply);
      // Only a client that reads no replies fills the socket.
      if (send(stream->client.get(), framed.data(), framed.size(), MSG_NOSIGNAL) != std::ssize(framed)) {
        shutdown(stream->client.get(), SHUT_RDWR);
      }
    });
  }
}

}  // namespace execgate
