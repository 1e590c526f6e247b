#include "target/record/cpu_use.h"

#include <string.h>
#include <sys/syscall.h>

#include "common/checksum.h"

#define STAT_PRIORITY_FIELD 18
#define STAT_PRIORITY_OFFSET 100 /* From the kernel's own scale. */
/* Without the tracepoint, a name and a priority come from /proc, and are trusted for about 0.13 s. */
#define PROC_EPOCH_SHIFT 27

struct cpu_moment {
	struct cpu_watch *watch;
	struct output *output;
	uint32_t segment;
	struct cpu_use use; /* With its CPU and time. */
};

static void put(struct cpu_moment *moment, enum cpu_use_kind kind, uint32_t first, uint32_t second)
{
	moment->use.kind = kind;
	moment->use.numbers[0] = first;
	moment->use.numbers[1] = second;
	output_cpu_use(moment->output, &moment->use);
}

/*
 * Whether the segment has yet to say this of `id`. From now on it has. The slot's lowest bit says that the
 * description had a pid, and so stands for one without.
 */
static bool is_news(const struct cpu_moment *moment, uint32_t *slots, uint32_t id, uint32_t detail,
                    const char *name, bool has_pid)
{
	const uint32_t numbers[] = { moment->segment, id, detail };
	uint32_t sum =
		(uint32_t)fnv_update(fnv_update(FNV_START, numbers, sizeof(numbers)), name, strlen(name));
	uint32_t *slot = &slots[id % DESCRIPTION_SLOTS];
	sum = sum << 1 | has_pid;
	if (*slot == sum || *slot == (sum | 1))
		return false;
	*slot = sum;
	return true;
}

static void put_thread(struct cpu_moment *moment, uint32_t pid, uint32_t tid, uint32_t priority,
                       const char *name)
{
	/* A flag may be above the policy. It is -1 once the thread has ended. */
	moment->use.numbers[2] = priority + 1;
	moment->use.numbers[3] = (uint8_t)(syscall(SYS_sched_getscheduler, tid) + 1);
	moment->use.text = name;
	put(moment, CPU_USE_THREAD, tid, pid);
	moment->use.text = NULL;
}

/* The thread's name comes before the field with its id, and its priority after that. Returns the id. */
static uint32_t describe_from_fields(struct cpu_moment *moment, const struct sample *sample, size_t offset,
                                     uint32_t pid)
{
	uint32_t tid = (uint32_t)sample_field(sample, offset, 4),
		 priority = (uint32_t)sample_field(sample, offset + 4, 4);
	char name[TASK_NAME_SIZE] = { 0 };
	if (!tid || offset < TASK_NAME_SIZE)
		return tid;
	memcpy(name, sample->fields + offset - TASK_NAME_SIZE, TASK_NAME_SIZE - 1);
	if (is_news(moment, moment->watch->threads, tid, priority, name, pid))
		put_thread(moment, pid, tid, priority, name);
	return tid;
}

static bool begin_moment(struct cpu_moment *moment, struct cpu_watch *watch, struct output *output,
                         uint32_t cpu, uint64_t time)
{
	*moment = (struct cpu_moment){
		watch, output, output_admit_cpu_use(output, time), { .cpu = cpu, .time = time }
	};
	return moment->segment;
}

void cpu_use_take_hit(struct cpu_watch *watch, struct output *output, const struct event_state *event,
                      const struct sample *sample)
{
	struct cpu_moment moment;
	if (!begin_moment(&moment, watch, output, sample->cpu, sample->time))
		return;
	const uint16_t *offsets = event->field_offsets;
	if (event->info.kind == EVENT_CPU_SWITCH) {
		uint32_t pid = sample->pid == RELEASED_TASK_ID ? 0 : sample->pid;
		uint32_t leaving = describe_from_fields(&moment, sample, offsets[0], pid);
		put(&moment, CPU_USE_SWITCH, leaving, describe_from_fields(&moment, sample, offsets[1], 0));
		return;
	}
	uint32_t number = (uint32_t)sample_field(sample, offsets[0], 4);
	if (event->info.kind == EVENT_IRQ_ENTRY) {
		moment.use.text = sample_string_field(sample, offsets[0] + 4U);
		if (is_news(&moment, watch->interrupts, number, 0, moment.use.text, false))
			put(&moment, CPU_USE_IRQ_NAME, number, 0);
	}
	put(&moment, (enum cpu_use_kind)(CPU_USE_IRQ + (int)event->info.kind - EVENT_IRQ_ENTRY), number, 0);
}

static void describe_from_proc(struct cpu_moment *moment, uint32_t tid)
{
	struct task_status status;
	uint32_t epoch = (uint32_t)(moment->use.time >> PROC_EPOCH_SHIFT);
	if (!tid || !is_news(moment, moment->watch->threads, tid, epoch, "", true) ||
	    !procfs_status(tid, &status))
		return;
	uint64_t priority = procfs_stat_field(tid, STAT_PRIORITY_FIELD);
	if (priority != NO_STAT_FIELD)
		put_thread(moment, status.pid, tid, (uint32_t)priority + STAT_PRIORITY_OFFSET, status.name);
}

/* Each switch has two records. The one for the thread that leaves names the one that comes. */
void cpu_use_take_switch(struct cpu_watch *watch, struct output *output, struct kernel_record *record,
                         uint32_t cpu)
{
	struct cpu_moment moment;
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT) ||
	    !begin_moment(&moment, watch, output, cpu, record->time))
		return;
	uint32_t next = (uint32_t)(cursor_uint(&record->body, 8) >> 32);
	describe_from_proc(&moment, record->tid);
	describe_from_proc(&moment, next);
	put(&moment, CPU_USE_SWITCH, record->tid, next);
}

void cpu_use_note_gap(struct output *output, uint32_t cpu, uint64_t since)
{
	struct cpu_moment moment;
	if (begin_moment(&moment, NULL, output, cpu, since))
		put(&moment, CPU_USE_GAP, false, 0);
}
