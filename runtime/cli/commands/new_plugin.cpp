// `muster new`: a plugin project that works as it stands.
#include <sys/stat.h>

#include <algorithm>
#include <muster/descriptor.hpp>
#include <utility>
#include <vector>

#include "framework/mca/catalog.hpp"
#include "framework/mca/frameworks.hpp"
#include "framework/toolbox/text_file.hpp"
#include "framework/toolbox/words.hpp"
#include "runtime/cli/commands/commands.hpp"
#include "runtime/cli/output/console.hpp"
#include "runtime/cli/output/writer.hpp"

namespace muster::cli {

namespace {

struct ProjectFile {
  std::string path;
  std::string text;
};

/// Each placeholder of the templates, and what takes its place.
using Placeholders = std::vector<std::pair<std::string_view, std::string>>;

struct Language {
  /// As make and CMake call it, and its compiler.
  const char* name;
  const char* compiler;
  const char* source;
  const char* header;
  const char* cflags;
};
constexpr Language in_cpp{"CXX", "CXX", "cpp", "hpp", "--cflags"};
constexpr Language in_c{"C", "CC", "c", "h", "--cflags-only-I"};

const Language& language_of(const std::string& word, const std::string& framework) {
  const std::string name = lower_case(word);
  if (name.empty() || name == "c++" || name == "cpp") return in_cpp;
  if (name != "c") throw usage_error(concat("there is no template in ", in_quotes(word)), "give --language c or c++");
  if (framework == mca::JobHook::framework) return in_c;
  throw usage_error(concat("the ", framework, " framework has no interface in C"),
                    "only a jobhook can be written in C");
}

/// The options with which a job uses the template as it stands.
std::string way_to_use(const std::string& framework, const std::string& name) {
  if (framework == mca::JobHook::framework) return concat("--", name, "-label TEXT");
  if (framework == "rmaps") return concat("--map-by ", name);
  return concat("--mca ", framework, ' ', name);
}

void require_framework(const std::string& framework) {
  if (mca::find_framework(framework) != nullptr) return;
  const auto known = mca::framework_names();
  throw usage_error(concat("there is no framework ", in_quotes(framework)),
                    did_you_mean(framework, known, concat("give one of ", join(known, ", "))));
}

/// The name becomes part of a symbol, of parameters' names and of environment variables.
void require_component_name(const std::string& name) {
  constexpr std::size_t longest = 63;
  if (name.empty() || name.size() > longest || name[0] < 'a' || name[0] > 'z' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    throw usage_error(
        concat(in_quotes(name), " cannot be the name of a component"),
        concat("use up to ", longest, " lower-case letters, digits and underscores, with a letter first"));
  if (name == "base" || name == "all")
    throw usage_error(concat(in_quotes(name), " has a meaning of its own in parameters"), "choose another name");
}

std::string camel_case(const std::string& name) {
  std::string joined;
  for (auto part : split(name, '_')) {
    if (!part.empty() && part[0] >= 'a') part[0] = static_cast<char>(part[0] - 'a' + 'A');
    joined += part;
  }
  return joined;
}

/// One word for the shell, as a Makefile must spell it.
std::string makefile_word(const std::string& text) {
  std::string word;
  for (const char letter : shell_word(text)) word += letter == '$' ? "$$" : letter == '#' ? "\\#" : concat(letter);
  return word;
}

std::string filled_in(std::string_view text, const Placeholders& placeholders) {
  std::string filled;
  while (!text.empty()) {
    const auto found = std::ranges::find_if(placeholders, [&](const auto& one) { return text.starts_with(one.first); });
    const bool is_plain = found == placeholders.end();
    filled += is_plain ? text.substr(0, 1) : found->second;
    text.remove_prefix(is_plain ? 1 : found->first.size());
  }
  return filled;
}

std::vector<ProjectFile> project_files(const Installation& installation, const std::string& framework,
                                       const std::string& name, const Language& language) {
  const Placeholders placeholders{
      {"plugin_language", language.name},
      {"plugin_compiler", language.compiler},
      {"plugin_source", language.source},
      {"plugin_header", language.header},
      {"plugin_cflags", language.cflags},
      {"plugin_use", way_to_use(framework, name)},
      {"plugin_name", name},
      {"plugin_framework", framework},
      {"PluginClass", camel_case(concat(name, '_', framework))},
      {"plugin_pkgconfig", makefile_word(folder_of(installation.components) + "/pkgconfig")}};
  const auto from = [&](const std::string& source, const std::string& file) {
    const auto text = read_file(concat(installation.data, "/templates/", source), "template");
    return ProjectFile{concat(name, '/', file), filled_in(text, placeholders)};
  };
  std::vector<ProjectFile> files{from(concat(framework, '.', language.source), concat(name, '.', language.source))};
  for (const char* file : {"Makefile", "CMakeLists.txt", "README.md"})
    files.push_back(from(concat("project/", file), file));
  return files;
}

void create_project_file(const ProjectFile& file) {
  const Descriptor out(::open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  const int number = out ? write_fully(out.get(), file.text) : errno;
  if (number != 0) throw os_error("cannot write it", number).at(file.path);
}

/// Leaves all of the project or none.
void create_project(const std::string& folder, const std::vector<ProjectFile>& files) {
  if (::mkdir(folder.c_str(), 0777) != 0)
    throw usage_error(os_error("cannot make this folder").cause(), "choose another name or working directory")
        .at("./" + folder);
  try {
    for (const auto& file : files) create_project_file(file);
  } catch (const Error&) {
    for (const auto& file : files) ::unlink(file.path.c_str());
    ::rmdir(folder.c_str());
    throw;
  }
}

}  // namespace

int new_plugin(const CommandLine& line) {
  const std::string& framework = line.operands[0];
  const std::string& name = line.operands[1];
  require_framework(framework);
  require_component_name(name);
  const auto installation = Installation::of_this_program();
  create_project(name, project_files(installation, framework, name, language_of(line.language, framework)));
  print(concat("Wrote ./", name, ". To build, test and use it:\n\n  make -C ", name, " check install\n  muster run ",
               way_to_use(framework, name), " ...\n"));
  if (mca::Catalog(installation, {}, {}).find(framework, name) != nullptr)
    print(concat("\nOnce installed, it takes the place of the built-in ", framework, " component ", name, ".\n"));
  return 0;
}

}  // namespace muster::cli
