#include "launcher/relay/protocol/messages.hpp"

#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>

#include "engine/wire/byte_reader.hpp"
#include "launcher/relay/protocol/errands.hpp"

// A message is its index in the variant, and then its members in their order. Numbers are big-endian, and a
// text or a list follows its length.
namespace execgate::relay {
namespace {

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <typename T>
concept List = requires(T list) { list.emplace_back(); };

template <typename T>
void write_member(std::string& out, const T& value) {
  if constexpr (Number<T>) {
    for (size_t left = sizeof value; left > 0; --left)
      out += static_cast<char>(static_cast<uint64_t>(value) >> (8 * (left - 1)));
  } else if constexpr (std::is_same_v<T, std::string>) {
    write_member(out, static_cast<uint32_t>(value.size()));
    out += value;
  } else if constexpr (std::ranges::range<T>) {
    if constexpr (List<T>) write_member(out, static_cast<uint32_t>(value.size()));
    for (const auto& item : value) write_member(out, item);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& member) { write_member(out, member); });
  }
}

template <typename T>
void read_member(ByteReader& in, T& value) {
  if constexpr (Number<T>) {
    uint64_t number = 0;
    for (size_t left = sizeof value; left > 0; --left) number = number << 8U | in.number(1);
    value = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.counted(4);
  } else if constexpr (List<T>) {
    for (uint32_t left = in.number(4); left > 0 && !in.overran(); --left)
      read_member(in, value.emplace_back());
  } else if constexpr (std::ranges::range<T>) {
    for (auto& item : value) read_member(in, item);
  } else {
    boost::pfr::for_each_field(value, [&](auto& member) { read_member(in, member); });
  }
}

template <typename Message>
std::string encode_any(const Message& message) {
  std::string out(1, static_cast<char>(message.index()));
  std::visit([&](const auto& body) { write_member(out, body); }, message);
  return out;
}

template <typename Message>
std::optional<Message> decode_any(std::string_view bytes) {
  ByteReader in(bytes);
  const size_t kind = in.number(1);
  if (kind >= std::variant_size_v<Message>) return std::nullopt;
  Message message;
  boost::mp11::mp_with_index<std::variant_size_v<Message>>(
      kind, [&](auto index) { read_member(in, message.template emplace<index>()); });
  return in.overran() || !in.rest().empty() ? std::nullopt : std::optional(std::move(message));
}

}  // namespace

std::string encode(const Order& order) {
  return encode_any(order);
}

std::string encode(const Report& report) {
  return encode_any(report);
}

std::string encode(const Errand& errand) {
  return encode_any(errand);
}

std::string encode(const Outcome& outcome) {
  return encode_any(std::variant<Outcome>(outcome));
}

std::optional<Errand> decode_errand(std::string_view bytes) {
  return decode_any<Errand>(bytes);
}

std::optional<Outcome> decode_outcome(std::string_view bytes) {
  const auto message = decode_any<std::variant<Outcome>>(bytes);
  return message ? std::optional(std::get<0>(*message)) : std::nullopt;
}

std::optional<Order> decode_order(std::string_view bytes) {
  return decode_any<Order>(bytes);
}

std::optional<Report> decode_report(std::string_view bytes) {
  return decode_any<Report>(bytes);
}

}  // namespace execgate::relay
