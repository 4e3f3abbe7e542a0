// file_server BACKING MOUNT DELAY: shows the folder BACKING at MOUNT, and lets the kernel cache nothing. Each answer
// waits for as many seconds as the file DELAY says.
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char* delay_file;

static int answer(long result) {
  const int code = result < 0 ? -errno : (int)result;
  char seconds[32];
  FILE* file = fopen(delay_file, "re");
  if (file != NULL && fgets(seconds, sizeof seconds, file) != NULL) usleep((useconds_t)(strtod(seconds, NULL) * 1e6));
  if (file != NULL) fclose(file);
  return code;
}

// The working directory is the backing folder.
static const char* backing(const char* path) { return path[1] == '\0' ? "." : path + 1; }

static void* on_init(struct fuse_conn_info* connection, struct fuse_config* config) {
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  config->direct_io = config->use_ino = config->hard_remove = 1;
  return NULL;
}

static int on_getattr(const char* path, struct stat* about, struct fuse_file_info* file) {
  return answer(file != NULL ? fstat((int)file->fh, about) : lstat(backing(path), about));
}

static int on_readdir(const char* path, void* list, fuse_fill_dir_t add, off_t offset, struct fuse_file_info* file,
                      enum fuse_readdir_flags flags) {
  DIR* folder = opendir(backing(path));
  if (folder == NULL) return answer(-1);
  for (const struct dirent* entry; (entry = readdir(folder)) != NULL;) add(list, entry->d_name, NULL, 0, 0);
  return answer(closedir(folder));
}

static int on_create(const char* path, mode_t mode, struct fuse_file_info* file) {
  const int descriptor = open(backing(path), file->flags, mode);
  file->fh = descriptor;
  file->noflush = 1;  // Not even SIGKILL ends the wait for a flush, so a process with an open file could not exit.
  return answer(descriptor < 0 ? -1 : 0);
}

static int on_open(const char* path, struct fuse_file_info* file) { return on_create(path, 0, file); }
static int on_release(const char* path, struct fuse_file_info* file) { return close((int)file->fh); }

static int on_read(const char* path, char* bytes, size_t size, off_t offset, struct fuse_file_info* file) {
  return answer(pread((int)file->fh, bytes, size, offset));
}

static int on_write(const char* path, const char* bytes, size_t size, off_t offset, struct fuse_file_info* file) {
  return answer(pwrite((int)file->fh, bytes, size, offset));
}

static int on_truncate(const char* path, off_t size, struct fuse_file_info* file) {
  return answer(file != NULL ? ftruncate((int)file->fh, size) : truncate(backing(path), size));
}

static int on_mknod(const char* path, mode_t mode, dev_t device) { return answer(mknod(backing(path), mode, device)); }
static int on_access(const char* path, int mode) { return answer(access(backing(path), mode)); }
static int on_mkdir(const char* path, mode_t mode) { return answer(mkdir(backing(path), mode)); }
static int on_rmdir(const char* path) { return answer(rmdir(backing(path))); }
static int on_unlink(const char* path) { return answer(unlink(backing(path))); }
static int on_link(const char* from, const char* to) { return answer(link(backing(from), backing(to))); }

static int on_rename(const char* from, const char* to, unsigned flags) {
  return flags != 0 ? -EINVAL : answer(rename(backing(from), backing(to)));
}

static int on_chmod(const char* path, mode_t mode, struct fuse_file_info* file) {
  return answer(chmod(backing(path), mode));
}

int main(int count, char** arguments) {
  static const struct fuse_operations operations = {.init = on_init,
                                                    .getattr = on_getattr,
                                                    .readdir = on_readdir,
                                                    .create = on_create,
                                                    .open = on_open,
                                                    .release = on_release,
                                                    .read = on_read,
                                                    .write = on_write,
                                                    .truncate = on_truncate,
                                                    .mknod = on_mknod,
                                                    .access = on_access,
                                                    .mkdir = on_mkdir,
                                                    .rmdir = on_rmdir,
                                                    .unlink = on_unlink,
                                                    .link = on_link,
                                                    .rename = on_rename,
                                                    .chmod = on_chmod};
  if (count != 4 || chdir(arguments[1]) != 0) return 2;
  delay_file = arguments[3];
  struct fuse_args options = FUSE_ARGS_INIT(1, arguments);
  struct fuse* server = fuse_new(&options, &operations, sizeof operations, NULL);
  return server == NULL || fuse_mount(server, arguments[2]) != 0 || fuse_loop_mt(server, 0) != 0;
}
