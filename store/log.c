// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "store/log.h"
#include "store/scrub.h"
#include "store/sql.h"

#define PROMISE_ATTRIBUTE	"user.timewheel.commits"

#define CHECKPOINT_BYTES	(4 << 20)
/* On a full disk the log has this much, so that rows can still be deleted, a few at a time. */
#define RESERVE_BYTES		(320 << 10)
#define LEAST_ROOM		(64 << 10)
#define AHEAD_BYTES		(1 << 20)
#define SHRINK_PAGES		4096

/* From SQLite's file format. Each frame repeats the salt, which changes when the log restarts. */
struct log_header {
	uint32_t magic, version, page_size, checkpoints;
	uint32_t salt[2], checksum[2];
};

struct frame_header {
	uint32_t page, pages_after_commit;
	uint32_t salt[2], checksum[2];
};

struct store_log {
	int fd;
	char *path, *index_path;
	ino_t index_inode;
	int64_t page_bytes;
	int frames;			/* as SQLite gave it at the latest commit */

	/* The files as we left them. The last frame is unknown while its offset is 0. */
	struct stat file;
	struct log_header header;
	struct frame_header last_frame;
	off_t last_frame_at;
	bool was_changed;
	bool is_scrubbed;

	int64_t reserved;		/* bytes of disk that the file has, beyond its size too */
	int64_t room;
	int64_t checkpoint_us;		/* when one is due; 0 if the log is empty */
};

int64_t log_promised_commits(int fd)
{
	char text[24] = "";

	return fgetxattr(fd, PROMISE_ATTRIBUTE, text, sizeof(text) - 1) > 0 ?
	       g_ascii_strtoll(text, NULL, 10) : 0;
}

/* It needs no flush: a power cut can only leave a lower number. */
void log_promise_commits(int fd, int64_t commits)
{
	char text[24];

	fsetxattr(fd, PROMISE_ATTRIBUTE, text,
		  g_snprintf(text, sizeof(text), "%019" PRId64, commits), 0);
}

static bool read_at(const struct store_log *log, off_t at, void *to, size_t size)
{
	return pread(log->fd, to, size, at) == (ssize_t)size;
}

static bool still_has(const struct store_log *log, off_t at, const void *bytes, size_t size)
{
	struct log_header now;

	return read_at(log, at, &now, size) && memcmp(&now, bytes, size) == 0;
}

/* A log that was cut and then written to has its old length, but zeros where these were. */
static bool is_as_we_left_it(struct store *store)
{
	struct store_log *log = store->log;
	struct stat file;

	log->was_changed |= fstat(store->fd, &file) || file.st_size != log->file.st_size ||
			    memcmp(&file.st_mtim, &log->file.st_mtim, sizeof(file.st_mtim)) != 0;
	if (log->last_frame_at)
		log->was_changed |= !still_has(log, 0, &log->header, sizeof(log->header)) ||
				    !still_has(log, log->last_frame_at, &log->last_frame,
					       sizeof(log->last_frame));
	return !log->was_changed;
}

static bool has_its_files(const struct store_log *log)
{
	struct stat index;

	return is_file_at(log->fd, log->path) && stat(log->index_path, &index) == 0 &&
	       index.st_ino == log->index_inode;
}

enum log_state log_state(struct store *store)
{
	if (!is_file_at(store->fd, store->real_path) ||
	    (strcmp(store->path, store->real_path) != 0 && !is_file_at(store->fd, store->path)))
		return LOG_FILE_GONE;
	return is_as_we_left_it(store) && has_its_files(store->log) ? LOG_SOUND : LOG_DISTURBED;
}

/* This hook also takes the place of SQLite's own checkpoints, which would copy a cut log. */
static int count_frames(void *log, sqlite3 *db, const char *name, int frames)
{
	((struct store_log *)log)->frames = frames;
	return SQLITE_OK;
}

void log_note_commit(struct store *store)
{
	struct store_log *log = store->log;
	off_t at = (off_t)sizeof(struct log_header) +
		   (log->frames - 1) * ((off_t)sizeof(struct frame_header) + log->page_bytes);
	struct frame_header frame;
	struct log_header header;

	if (!log->checkpoint_us)
		log->checkpoint_us = g_get_monotonic_time() + CHECKPOINT_MS * 1000L;
	if (!read_at(log, 0, &header, sizeof(header)) || !read_at(log, at, &frame, sizeof(frame)) ||
	    !header.magic || memcmp(header.salt, frame.salt, sizeof(frame.salt)) != 0) {
		log->was_changed = true;
		return;
	}
	/* With another salt, SQLite has begun again a log that was all in the file. */
	if (memcmp(&header, &log->header, sizeof(header)) == 0)
		is_as_we_left_it(store);
	log->header = header;
	log->last_frame = frame;
	log->last_frame_at = at;
}

/* A checkpoint that found no room would leave a log that can never be emptied. */
int log_prepare_commit(struct store *store)
{
	sqlite3_stmt *pages = store->statements[COUNT_PAGES];
	struct store_log *log = store->log;
	int64_t bytes = 0;

	if (sql_step(store, pages))
		bytes = sqlite3_column_int64(pages, 0) * log->page_bytes;
	sqlite3_reset(pages);
	if (bytes <= log->reserved)
		return -store->error;
	/* Reserving is slow, so a disk with plenty of room gives some ahead. */
	if (log->room > 64 * AHEAD_BYTES)
		bytes += AHEAD_BYTES;
	is_as_we_left_it(store);
	if (fallocate(store->fd, FALLOC_FL_KEEP_SIZE, log->reserved, bytes - log->reserved) &&
	    (errno == ENOSPC || errno == EDQUOT))
		store_fail_by_errno(store);
	else
		log->reserved = bytes;
	fstat(store->fd, &log->file);
	return -store->error;
}

static void note_room(struct store *store)
{
	struct store_log *log = store->log;
	struct statvfs disk;

	fallocate(log->fd, FALLOC_FL_KEEP_SIZE, 0, RESERVE_BYTES);
	fstat(store->fd, &log->file);
	log->reserved = log->file.st_size;
	log->room = fstatvfs(store->fd, &disk) || !disk.f_blocks ? INT64_MAX :
		    MAX((int64_t)(disk.f_bavail * disk.f_frsize / 4), LEAST_ROOM);
}

int64_t log_room(const struct store *store)
{
	return store->log->room;
}

/* Gives the disk back some pages of a file that is mostly empty. Returns whether it did. */
static bool shrink(struct store *store)
{
	struct store_log *log = store->log;
	int64_t unused = sql_number(store, "PRAGMA freelist_count");
	int frames = log->frames;
	char pragma[64];

	if (unused * log->page_bytes < CHECKPOINT_BYTES ||
	    unused < sql_number(store, "PRAGMA page_count") / 2)
		return false;
	/* Moving one page may change four. */
	g_snprintf(pragma, sizeof(pragma), "PRAGMA incremental_vacuum(%" PRId64 ")",
		   MIN(log->room / log->page_bytes / 4, SHRINK_PAGES));
	if (sql_run(store, pragma) || log->frames == frames)
		return false;
	log_note_commit(store);
	return true;
}

/* Cutting the log to nothing is what rids it of cancelled payloads. No reader is waited for. */
static bool empty_log(struct store *store)
{
	struct store_log *log = store->log;
	int result;

	sqlite3_busy_timeout(store->db, 0);
	result = sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL,
					   NULL);
	sqlite3_busy_timeout(store->db, BUSY_MS);
	if (result == SQLITE_OK && !log->is_scrubbed) {
		scrub_file(store->fd, log->page_bytes);
		log->is_scrubbed = true;
	}
	note_room(store);
	if (result != SQLITE_OK)
		return false;
	log->frames = 0;
	log->last_frame_at = 0;
	return true;
}

void log_checkpoint(struct store *store, bool at_once)
{
	struct store_log *log = store->log;
	int64_t now = g_get_monotonic_time();
	bool has_shrunk;

	if (!at_once && log->frames * log->page_bytes < MIN(log->room, CHECKPOINT_BYTES) &&
	    (!log->checkpoint_us || now < log->checkpoint_us))
		return;
	log->checkpoint_us = now + CHECKPOINT_MS * 1000L;
	/* A restore holds a query open. */
	if (sqlite3_txn_state(store->db, NULL) != SQLITE_TXN_NONE || !is_as_we_left_it(store) ||
	    !empty_log(store))
		return;
	has_shrunk = shrink(store);
	store->error = 0;
	log->checkpoint_us = has_shrunk ? now : 0;
}

int log_ms_to_checkpoint(const struct store *store)
{
	int64_t due = store->log->checkpoint_us;

	return due ? (int)MAX((due - g_get_monotonic_time() + 999) / 1000, 0) : CHECKPOINT_MS;
}

int log_open(struct store *store)
{
	struct store_log *log = g_new0(struct store_log, 1);
	struct stat index, file;

	store->log = log;
	/* SQLite opens its files at the first query. */
	log->page_bytes = sql_number(store, "SELECT page_size FROM pragma_page_size, wheel");
	log->path = store_path_beside(store, "-wal");
	log->index_path = store_path_beside(store, "-shm");
	log->fd = open(log->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
	if (store->error || log->fd < 0 || stat(log->index_path, &index) ||
	    fstat(store->fd, &file)) {
		log->was_changed = true;
		return store_fail_by_errno(store);
	}
	log->index_inode = index.st_ino;
	if (private_mode(file.st_mode) != (file.st_mode & 0777)) {
		fchmod(store->fd, private_mode(file.st_mode));
		chmod(log->index_path, private_mode(file.st_mode));
	}
	fchmod(log->fd, private_mode(file.st_mode));
	sql_run(store, "PRAGMA max_page_count = " SCRUB_MOST_PAGES);
	scrub_checkpoints(store->db);
	sqlite3_wal_hook(store->db, count_frames, log);
	note_room(store);
	log_checkpoint(store, true);
	return -store->error;
}

/* Our descriptors reach a log that has lost its name, so its commits can still be saved. */
void log_close(struct store *store)
{
	struct store_log *log = store->log;

	if (!log)
		return;
	if (!is_as_we_left_it(store))
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	else if (empty_log(store) && log_promised_commits(store->fd) <= store->commits)
		fremovexattr(store->fd, PROMISE_ATTRIBUTE);
	if (log->fd >= 0)
		close(log->fd);
	g_free(log->path);
	g_free(log->index_path);
	g_free(g_steal_pointer(&store->log));
}
