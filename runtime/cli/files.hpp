// Small chores with paths and descriptors.
#pragma once

#include <muster/environment.hpp>
#include <string>
#include <vector>

#include "framework/toolbox/text_file.hpp"

namespace muster::cli {

/// As `mkdir -p` does, but silently: a failure shows when the folder is used.
void make_folders(const std::string& path);
/// Throws a usage error that names the option if the folder, or its nearest existing parent, is not writable. Makes
/// nothing.
void require_writable_folder(const std::string& folder, std::string_view option);

/// PATH.1, or with the first number after that which is free.
std::string unused_name(const std::string& path);
/// Copies a regular file that is not empty to an unused name beside it, and returns false if that fails. Unlike
/// renaming, this keeps the file's links and locks as they are.
bool copy_aside(const std::string& path);
/// Renames the path if it exists. Throws if that fails.
void move(const std::string& from, const std::string& to);
/// Gives an unused name to a regular file or a folder that is not empty, and copies a symbolic link's file aside.
/// Throws if that fails.
void put_aside(const std::string& path);

/// The lines of a long list, which `-` takes from standard input. `kind` names it in errors.
std::vector<TextLine> read_list(const std::string& path, std::string_view kind);

/// An empty path is the working directory. If PWD leads to that directory, its spelling is used, since other hosts may
/// know the directory only by that name.
std::string absolute_path(const Environment& environment, const std::string& path);

bool is_pipe(int descriptor);
/// Whether two descriptors lead to the same file, pipe or terminal.
bool same_file(int one, int other);
/// Whether two descriptors lead to the same regular file. It does not ask the file's server.
bool is_one_file(int one, int other);
/// Whether both paths exist, and lead to one regular file.
bool same_file(const std::string& one, const std::string& other);

/// Puts /dev/null in the descriptor's place.
void silence(int descriptor);

/// Closes the other descriptors above standard error, so that a background process holds nobody's pipe open.
void close_descriptors_except(std::vector<int> kept);

}  // namespace muster::cli
