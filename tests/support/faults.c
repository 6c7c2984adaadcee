/* A file system that misbehaves, for LD_PRELOAD. It acts on the regular files under the current
 * directory, as $FAULT says:
 *
 *   kill:N    the Nth call that changes a file ends the process with SIGKILL instead
 *   fail:N    the Nth such call, or close after a write, fails with EIO
 *   quota     as on NFS, writes seem to succeed, and the next sync or close of the file says EDQUOT
 *   nosync    every sync of a file under a directory named work fails with EIO
 *   nolocks   there is no flock, fcntl lock or shared mapping
 *
 * When the Nth call comes, "FAULT" is written to standard error. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define FILES 4096

static _Atomic long calls;
/* By inode: whether the file was written since it was last synced or closed. */
static _Atomic char dirty[FILES];

static const char *fault(const char *name) {
    const char *setting = getenv("FAULT");
    return setting && !strncmp(setting, name, strlen(name)) ? setting + strlen(name) : NULL;
}

static int path_has(int fd, const char *part) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, part);
}

static _Atomic char *state(int fd) {
    char here[PATH_MAX];
    struct stat file;
    int ours = !fstat(fd, &file) && S_ISREG(file.st_mode) && getcwd(here, sizeof here) && path_has(fd, here);
    return ours ? &dirty[file.st_ino % FILES] : NULL;
}

static int fails(int error) {
    errno = error;
    return 1;
}

static int strikes(void) {
    const char *at = fault("kill:") ? fault("kill:") : fault("fail:");
    if (!at || ++calls != atol(at)) return 0;
    syscall(SYS_write, 2, "FAULT\n", 6);
    if (fault("kill:")) raise(SIGKILL);
    return fails(EIO);
}

static int write_fails(int fd) {
    _Atomic char *written = state(fd);
    /* Nothing is lost with the text of a lock. */
    if (written && !path_has(fd, ".lock")) *written = 1;
    return written && strikes();
}

static int flush_fails(int fd) {
    _Atomic char *written = state(fd);
    if (!written || !*written || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return 0;
    *written = 0;
    return fault("quota") ? fails(EDQUOT) : strikes();
}

static int lock_fails(int fd) { return fault("nolocks") && state(fd) && fails(ENOLCK); }

ssize_t write(int fd, const void *bytes, size_t len) { return write_fails(fd) ? -1 : REAL(write)(fd, bytes, len); }

ssize_t pwrite(int fd, const void *bytes, size_t len, off_t at) {
    return write_fails(fd) ? -1 : REAL(pwrite)(fd, bytes, len, at);
}

ssize_t pwrite64(int fd, const void *bytes, size_t len, off64_t at) { return pwrite(fd, bytes, len, at); }

int ftruncate64(int fd, off64_t len) { return state(fd) && strikes() ? -1 : REAL(ftruncate64)(fd, len); }

int rename(const char *from, const char *to) { return strikes() ? -1 : REAL(rename)(from, to); }

int fsync(int fd) {
    if (fault("nosync") && state(fd) && path_has(fd, "/work/") && fails(EIO)) return -1;
    return flush_fails(fd) ? -1 : REAL(fsync)(fd);
}

int close(int fd) {
    int failed = flush_fails(fd), error = errno, status = REAL(close)(fd);
    return failed && fails(error) ? -1 : status;
}

int flock(int fd, int how) { return lock_fails(fd) ? -1 : REAL(flock)(fd, how); }

int fcntl64(int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    int locks = command == F_SETLK || command == F_SETLKW || command == F_GETLK;
    return locks && lock_fails(fd) ? -1 : REAL(fcntl64)(fd, command, argument);
}

void *mmap64(void *near, size_t len, int access, int flags, int fd, off64_t at) {
    return flags & MAP_SHARED && lock_fails(fd) ? MAP_FAILED : REAL(mmap64)(near, len, access, flags, fd, at);
}
