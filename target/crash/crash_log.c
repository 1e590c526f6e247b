#include "target/crash/crash_log.h"

#include <fcntl.h>
#include <lz4.h>
#include <string.h>
#include <sys/file.h>

#include "common/assistant.h"
#include "common/checksum.h"
#include "common/io.h"
#include "target/dump/thread_dump.h"

#define ENTRY_MAGIC 0x31524358 /* "XCR1" */
#define MOST_ALIKE 16          /* Their other threads may differ, so a few are kept whole. */
#define ROOM_FOR_COUNTING (16 * KIB)
#define MAX_ENTRY_SIZE (4 * MIB)
#define NAMELESS_KEY 0

/* Little-endian, as all our boards are. `stored_size` bytes of LZ4 follow. */
struct log_entry {
	uint32_t magic, checksum, stored_size, size;
	uint64_t key, count, first_time, last_time;
};

int crash_log_open(int folder, bool for_writing)
{
	AUTO_CLOSE int fd =
		openat(folder, CRASH_LOG_NAME,
	               (for_writing ? O_RDWR | O_CREAT : O_RDONLY) | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd >= 0 && flock(fd, LOCK_EX) == 0 ? fd_take(&fd) : -1;
}

/* A power cut may have left the last one without its end. */
static bool read_entry(int fd, uint64_t offset, struct log_entry *entry)
{
	uint8_t last;
	return read_exactly_at(fd, entry, sizeof(*entry), offset) && entry->magic == ENTRY_MAGIC &&
	       entry->stored_size <= MAX_ENTRY_SIZE && entry->size <= MAX_ENTRY_SIZE &&
	       read_exactly_at(fd, &last, 1, offset + sizeof(*entry) + entry->stored_size - 1);
}

struct key_search {
	uint64_t end, last_offset;
	size_t count;
};

static struct key_search search_for(int fd, uint64_t key)
{
	struct key_search found = { 0 };
	for (struct log_entry entry; read_entry(fd, found.end, &entry);
	     found.end += sizeof(entry) + entry.stored_size) {
		if (entry.key == key) {
			found.last_offset = found.end;
			found.count++;
		}
	}
	return found;
}

static bool append_entry(int fd, uint64_t offset, uint64_t limit, struct log_entry entry,
                         const struct buffer *records)
{
	if (records->failed || !records->size || records->size > MAX_ENTRY_SIZE ||
	    offset + sizeof(entry) >= limit)
		return false;
	int most = (int)MIN_OF((uint64_t)LZ4_COMPRESSBOUND(records->size), limit - offset - sizeof(entry));
	AUTO_FREE struct log_entry *whole = malloc(sizeof(entry) + (size_t)most);
	int size = whole ? LZ4_compress_default((const char *)records->data, (char *)(whole + 1),
	                                        (int)records->size, most)
	                 : 0;
	if (size <= 0)
		return false;
	*whole = entry;
	whole->magic = ENTRY_MAGIC;
	whole->checksum = crc32_update(0, whole + 1, (size_t)size);
	whole->stored_size = (uint32_t)size;
	whole->size = (uint32_t)records->size;
	size_t length = sizeof(entry) + (size_t)size;
	bool is_written = pwrite(fd, whole, length, (off_t)offset) == (ssize_t)length;
	return ftruncate(fd, (off_t)(offset + (is_written ? length : 0))) == 0 && is_written;
}

static bool count_again(int fd, uint64_t offset, uint64_t now)
{
	struct log_entry entry;
	if (!read_entry(fd, offset, &entry))
		return false;
	entry.first_time = entry.count++ ? entry.first_time : now;
	entry.last_time = now;
	return pwrite(fd, &entry, sizeof(entry), (off_t)offset) == sizeof(entry);
}

bool crash_log_start(int fd, const struct buffer *nameless)
{
	struct key_search found = search_for(fd, NAMELESS_KEY);
	return found.count ||
	       append_entry(fd, found.end, UINT64_MAX, (struct log_entry){ .key = NAMELESS_KEY }, nameless);
}

static uint64_t key_of_records(const struct buffer *records)
{
	return fnv_update(FNV_START, records->data, records->size) | 1;
}

static bool add_or_count(int fd, uint64_t key, const struct buffer *records, size_t most_alike,
                         uint64_t limit, uint64_t count)
{
	uint64_t now = realtime_ns();
	struct key_search found = search_for(fd, key);
	/* The second half of the room is for crashes that are new. */
	bool is_wanted = !found.count || (found.count < most_alike && found.end < limit / 2);
	if (is_wanted &&
	    append_entry(fd, found.end, limit, (struct log_entry){ .key = key, count, now, now }, records))
		return true;
	return found.count && (!count || count_again(fd, found.last_offset, now));
}

void crash_log_add(int fd, uint64_t room, const struct crash_forms *crash)
{
	static const struct buffer nothing;
	uint64_t limit = room - MIN_OF(room, ROOM_FOR_COUNTING);
	if (crash->vdso.size)
		add_or_count(fd, key_of_records(&crash->vdso), &crash->vdso, 1, limit, 0);
	if (!add_or_count(fd, crash->key | 1, &crash->whole, MOST_ALIKE, limit, 1) &&
	    !add_or_count(fd, key_of_records(&crash->bare), &crash->bare, 1, room, 1))
		add_or_count(fd, NAMELESS_KEY, &nothing, 1, room, 1);
}

static void send_entry(const struct log_entry *entry, struct cursor records, uint64_t event)
{
	const struct dump_head head = { event, 0, entry->count, entry->first_time, entry->last_time };
	while (cursor_left(&records)) {
		enum record_type type = (enum record_type)cursor_varint(&records);
		struct cursor fields = cursor_blob(&records);
		if (!records.failed && type != RECORD_THREAD_DUMP)
			send_record(type, fields);
		else if (!records.failed && entry->count)
			send_dump(&head, fields);
	}
}

/* It is read first, so that a slow link holds up no crash. */
void crash_log_send(int fd, uint64_t event)
{
	size_t size = (size_t)MIN_OF(search_for(fd, NAMELESS_KEY).end, 2 * MAX_CRASH_ROOM);
	AUTO_FREE uint8_t *bytes = malloc(size + 1);
	struct cursor all = cursor_over(bytes, bytes && read_exactly_at(fd, bytes, size, 0) ? size : 0);
	flock(fd, LOCK_UN);
	for (const uint8_t *head; (head = cursor_bytes(&all, sizeof(struct log_entry)));) {
		struct log_entry entry;
		memcpy(&entry, head, sizeof(entry));
		const uint8_t *stored = cursor_bytes(&all, entry.stored_size);
		AUTO_FREE char *records = malloc(entry.size);
		if (stored && records && crc32_update(0, stored, entry.stored_size) == entry.checksum &&
		    LZ4_decompress_safe((const char *)stored, records, (int)entry.stored_size,
		                        (int)entry.size) == (int)entry.size)
			send_entry(&entry, cursor_over(records, entry.size), event);
	}
}
