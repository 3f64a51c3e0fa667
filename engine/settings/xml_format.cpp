#include <expat.h>

#include <memory>

#include "engine/settings/formats.hpp"

namespace execgate {
namespace {

struct XmlReader {
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser;
  SettingsBuilder builder{};

  static void start(void* data, const char* name, const char** attributes) {
    auto& reader = *static_cast<XmlReader*>(data);
    if (!reader.builder.add({name})) XML_StopParser(reader.parser.get(), XML_FALSE);
    for (; *attributes != nullptr; attributes += 2)
      reader.builder.add({std::string("@") + attributes[0], SettingsNode::Type::text, attributes[1]});
  }

  static void characters(void* data, const char* text, int size) {
    SettingsNode& element = static_cast<XmlReader*>(data)->builder.innermost();
    element.make("#text", SettingsNode::Type::text).text.append(text, size);
  }

  static void end(void* data, const char* /*name*/) {
    SettingsBuilder& builder = static_cast<XmlReader*>(data)->builder;
    std::string text = builder.innermost()["#text"].text;
    text.erase(text.find_last_not_of(" \t\r\n") + 1).erase(0, text.find_first_not_of(" \t\r\n"));
    builder.innermost().erase("#text");
    if (!text.empty()) builder.add({"#text", SettingsNode::Type::text, std::move(text)});
    builder.close();
  }
};

std::string xml_escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool is_special = std::string_view("<>&\"\t\r\n").find(c) != std::string_view::npos;
    out += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

std::string xml_element(const SettingsNode& element) {
  std::string attributes;
  std::string content;
  for (const SettingsNode& item : element.items) {
    if (item.key.starts_with('@')) {
      attributes += fmt::format(" {}=\"{}\"", item.key.substr(1), xml_escaped(item.text));
    } else {
      content += item.is_scalar() ? xml_escaped(item.text) : "\n" + xml_element(item);
    }
  }
  return fmt::format("<{0}{1}>{2}</{0}>", element.key, attributes, content);
}

}  // namespace

Result<SettingsNode> parse_xml_settings(std::string_view text) {
  // UTF-16 is decoded already, whatever the file declares.
  const std::string_view declaration = text.substr(0, text.find('>'));
  const bool is_latin = declaration.find("8859-1") != std::string_view::npos;
  XmlReader reader{{XML_ParserCreate(is_latin ? "ISO-8859-1" : "UTF-8"), XML_ParserFree}};
  XML_Parser parser = reader.parser.get();
  if (parser == nullptr) return fail("out of memory");
  XML_SetUserData(parser, &reader);
  XML_SetElementHandler(parser, XmlReader::start, XmlReader::end);
  XML_SetCharacterDataHandler(parser, XmlReader::characters);
  // Debian 12's expat lacks the call that newer ones recommend.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  if (XML_Parse(parser, text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK)
    return fail("line {}: it is not valid XML", XML_GetCurrentLineNumber(parser));
#pragma GCC diagnostic pop
  return reader.builder.take_root();
}

std::string print_xml_settings(const SettingsNode& root) {
  return root.key.empty() ? "" : xml_element(root) + '\n';
}

}  // namespace execgate
