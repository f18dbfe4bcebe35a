// For the tests of the writers: text that would be syntax in some notation, and a reader of markup.
#pragma once

#include <rapidcheck.h>

#include <boost/property_tree/xml_parser.hpp>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace ecocompute::testing_markup {

/// A generated text that is never blank. Call it from a property.
inline std::string awkward_text() {
  const auto piece = rc::gen::element<std::string>(
      "<b>", "</td>", "</text>", "&", "&amp;", "\"", "'", "|", "\\", "\\input{a}", "{}", "}", "%",
      "$", "#", "_", "^", "~", "*", "`", "[a](b)", "\n", "\x1b[2J", " ", "-1", "é", "word");
  std::string text = "x";
  for (const std::string& each : *rc::gen::container<std::vector<std::string>>(piece)) text += each;
  return text;
}

struct Element {
  std::string tag;
  std::map<std::string, std::string> attributes;
  std::string text;
};

inline void add_elements(const boost::property_tree::ptree& parent, std::vector<Element>& all) {
  for (const auto& [tag, node] : parent) {
    if (tag == "<xmlattr>") continue;
    Element& element = all.emplace_back(Element{tag, {}, node.data()});
    if (const auto attributes = node.get_child_optional("<xmlattr>")) {
      for (const auto& [name, value] : *attributes) element.attributes[name] = value.data();
    }
    add_elements(node, all);
  }
}

/// Every element, in the order in which they open. Throws if the source does not parse as XML.
inline std::vector<Element> read_elements(const std::string& source) {
  std::istringstream stream(source);
  boost::property_tree::ptree document;
  boost::property_tree::read_xml(stream, document);
  std::vector<Element> all;
  add_elements(document, all);
  return all;
}

}  // namespace ecocompute::testing_markup
