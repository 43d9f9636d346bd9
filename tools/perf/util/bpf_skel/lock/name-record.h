/* SPDX-License-Identifier: GPL-2.0 */
/* What BPF tells user space of a lock's name. perf.data has these structs; see record.h. */
#ifndef PERF_BPF_SKEL_LOCK_NAME_RECORD_H
#define PERF_BPF_SKEL_LOCK_NAME_RECORD_H

#define LOCK_NAME_SIZE		63
#define LOCK_INSTANCE_SIZE	59

/* What a lock is one of, and what the fields of a struct lock_instance then are. */
enum lock_instance_type {
	LOCK_OF_NOTHING,
	/* The last part of its path. */
	LOCK_OF_FILE,
	/* Its PID and its name. */
	LOCK_OF_PROCESS,
	/* Its number. */
	LOCK_OF_CPU,
	/* The number of its node, and its name. */
	LOCK_OF_ZONE,
};

/* Which of the locks of its name one is. A @text that fills its array may have been cut short. */
struct lock_instance {
	__u32 number;
	__u8 type;
	char text[LOCK_INSTANCE_SIZE];
};

/**
 * struct held_lock_name - what one held lock is called
 * @text: such as inode.i_rwsem; or "" if it goes by what its struct held_lock_record says
 * @is_function: @text is what the kernel's %ps makes of the place where the lock was acquired
 * @instance: which one it is
 */
struct held_lock_name {
	char text[LOCK_NAME_SIZE];
	__u8 is_function;
	struct lock_instance instance;
};

#endif /* PERF_BPF_SKEL_LOCK_NAME_RECORD_H */
