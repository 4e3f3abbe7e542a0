#include "runtime/cli/dvm/key_file.hpp"

#include <sodium/utils.h>
#include <sys/stat.h>

#include <muster/descriptor.hpp>

#include "framework/toolbox/text_file.hpp"
#include "runtime/cli/output/writer.hpp"
#include "runtime/link/switchboard.hpp"

namespace muster::cli {

Bytes read_key_file(const std::string& path) {
  struct stat about {};
  if (::stat(path.c_str(), &about) != 0) {
    throw usage_error(os_error("cannot read the key file " + path).cause(),
                      "copy the one that `muster start --key-file` has made, or make one for both with "
                      "`(umask 077; openssl rand -hex 32 > FILE)`");
  }
  if ((about.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    throw usage_error("other users have access to this key file", "run `chmod 600` on it").at(path);

  constexpr std::size_t longest_file = 4096;
  std::string digits;
  for (const TextLine& line : read_lines(path, "key file", longest_file)) digits += line.text;
  Bytes key(link::key_size, '\0');
  std::size_t size = 0;
  if (sodium_hex2bin(reinterpret_cast<unsigned char*>(key.data()), key.size(), digits.data(), digits.size(), " \t",
                     &size, nullptr) != 0 ||
      size != key.size()) {
    throw usage_error("this is no key file", concat("a key is ", 2 * key.size(), " hexadecimal digits")).at(path);
  }
  return key;
}

void make_key_file(const std::string& path, BytesView key) {
  if (::access(path.c_str(), F_OK) == 0) return;
  std::string text(2 * key.size() + 1, '\0');
  sodium_bin2hex(text.data(), text.size(), reinterpret_cast<const unsigned char*>(key.data()), key.size());
  text.back() = '\n';

  // The file appears whole, since workers may be waiting to read it, and never replaces another.
  std::string draft = path + ".XXXXXX";
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  int number = file ? write_fully(file.get(), text) : errno;
  if (number == 0 && ::link(draft.c_str(), path.c_str()) != 0 && errno != EEXIST) number = errno;
  if (file) ::unlink(draft.c_str());
  if (number != 0) throw usage_error(os_error("cannot make the key file " + path, number).cause());
}

}  // namespace muster::cli
