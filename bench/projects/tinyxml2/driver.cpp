// Parses good, damaged and oversized documents, and reads, copies, prints and prunes one.
#include <sys/resource.h>
#include <tinyxml2.h>

#include <new>
#include <string>

using namespace tinyxml2;

namespace {

const char *const sample = "<?xml version='1.0'?><!DOCTYPE shop><!-- stock -->\r\n"
                           "<shop name='A &amp; B &#x20AC;'><count>42</count><mask>0x1f</mask><note><![CDATA[<>]]></note>"
                           "<empty/></shop>";

void read(const XMLElement *shop) {
  shop->Attribute("name");
  shop->Attribute("name", "other");
  shop->Attribute("absent");
  for (auto *child = shop->FirstChildElement(); child; child = child->NextSiblingElement()) {
    int number;
    child->GetText();
    child->QueryIntText(&number);
  }
}

bool runs_out_of_memory() {
  std::string text(64 << 20, ' ');
  rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = text.size();
  setrlimit(RLIMIT_AS, &limit);
  try {
    XMLDocument().Parse(text.c_str());
  } catch (const std::bad_alloc &) {
    return true;
  }
  return false;
}

} // namespace

int main() {
  XMLDocument document, copy;
  for (const char *damaged : {"", "<a", "<a></b>", "<a b=1/>", "<a b='1' b='2'/>", "<!--", "<a><![CDATA[", "<a/><?x?>"})
    document.Parse(damaged);
  if (document.Parse(sample) != XML_SUCCESS) return 1;
  read(document.FirstChildElement("shop"));
  document.DeepCopy(&copy);
  XMLPrinter to_memory;
  copy.Print(&to_memory);
  copy.Print();
  copy.SaveFile("shop.xml");
  copy.LoadFile("absent.xml");
  copy.LoadFile("shop.xml");

  // A parsed node points into the document's text, and a new one owns its strings.
  XMLElement *shop = copy.RootElement(), *added = shop->InsertNewChildElement("added");
  added->SetAttribute("price", 1.5);
  added->SetText("text");
  read(shop);
  shop->DeleteChild(shop->FirstChild());
  shop->DeleteChild(added);
  return !runs_out_of_memory();
}
