// SPDX-License-Identifier: MIT
/*
 * A SQLite that was built with a 32-bit time_t cannot use a file that was written
 * after 2038: the C library's stat() fails with EOVERFLOW. The kernel's older call
 * fills the same structure and wraps the times, which SQLite does not look at.
 */
#include <errno.h>
#include <sqlite3.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/late_files.h"

#ifdef SYS_stat64

/* The structure is SQLite's struct stat, which need not be ours. */
static int (*usual_stat)(const char *path, void *status);
static int (*usual_lstat)(const char *path, void *status);
static int (*usual_fstat)(int fd, void *status);

static int late_stat(const char *path, void *status)
{
	int result = usual_stat(path, status);

	return result && errno == EOVERFLOW ? syscall(SYS_stat64, path, status) : result;
}

static int late_lstat(const char *path, void *status)
{
	int result = usual_lstat(path, status);

	return result && errno == EOVERFLOW ? syscall(SYS_lstat64, path, status) : result;
}

static int late_fstat(int fd, void *status)
{
	int result = usual_fstat(fd, status);

	return result && errno == EOVERFLOW ? syscall(SYS_fstat64, fd, status) : result;
}

/* Returns the call that it replaced. */
static void *replace(sqlite3_vfs *vfs, const char *name, void *call)
{
	void *usual = vfs->xGetSystemCall(vfs, name);

	vfs->xSetSystemCall(vfs, name, call);
	return usual;
}

void let_sqlite_see_late_files(void)
{
	sqlite3_vfs *vfs = sqlite3_vfs_find("unix");

	/* Without large files, its structure is smaller than the kernel's. */
	if (usual_stat || !vfs || sqlite3_compileoption_used("DISABLE_LFS"))
		return;
	usual_stat = replace(vfs, "stat", late_stat);
	usual_lstat = replace(vfs, "lstat", late_lstat);
	usual_fstat = replace(vfs, "fstat", late_fstat);
}

#else

void let_sqlite_see_late_files(void)
{
}

#endif
