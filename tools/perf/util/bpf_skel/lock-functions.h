/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's lock functions. The hooks, the choice of which to attach and the
 * search for a lock's type are all made from this table, so a new function is
 * one new row. Define LOCK_FUNCTION(name, kind, mode, role, need) and include it.
 *
 * role: TAKE           holds its first argument on return
 *       TAKE_IF_0      ... if it returns 0
 *       TAKE_IF_1      ... if it returns anything else
 *       TAKE_2ND_IF_1  the same, of its second argument
 *       DOWNGRADE      turns a write hold into a read hold
 *       DISGUISE       is of another kind, but calls a function of this one
 *       RELEASE
 *
 * need: ALWAYS, RT and NOT_RT say which kernels have the operation. If such a
 *       kernel lacks the function, it is inlined and the kind cannot be hooked.
 *       MAYBE is for names that come and go with lockdep or the version.
 */

LOCK_FUNCTION(mutex_lock,                      MUTEX,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(mutex_lock_nested,               MUTEX,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_mutex_lock_nest_lock,           MUTEX,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(mutex_lock_io,                   MUTEX,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(mutex_lock_io_nested,            MUTEX,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(mutex_lock_interruptible,        MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(mutex_lock_interruptible_nested, MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(mutex_lock_killable,             MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(mutex_lock_killable_nested,      MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(_mutex_lock_killable,            MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(ww_mutex_lock,                   MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(ww_mutex_lock_interruptible,     MUTEX,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(mutex_trylock,                   MUTEX,        WRITE, TAKE_IF_1,     MAYBE)
LOCK_FUNCTION(_mutex_trylock_nest_lock,        MUTEX,        WRITE, TAKE_IF_1,     MAYBE)
LOCK_FUNCTION(ww_mutex_trylock,                MUTEX,        WRITE, TAKE_IF_1,     MAYBE)
LOCK_FUNCTION(atomic_dec_and_mutex_lock,       MUTEX,        WRITE, TAKE_2ND_IF_1, MAYBE)
LOCK_FUNCTION(mutex_unlock,                    MUTEX,        WRITE, RELEASE,       ALWAYS)
LOCK_FUNCTION(ww_mutex_unlock,                 MUTEX,        WRITE, RELEASE,       ALWAYS)

LOCK_FUNCTION(rt_mutex_lock,                   RT_MUTEX,     WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(rt_mutex_lock_nested,            RT_MUTEX,     WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_rt_mutex_lock_nest_lock,        RT_MUTEX,     WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(rt_mutex_lock_interruptible,     RT_MUTEX,     WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(rt_mutex_lock_killable,          RT_MUTEX,     WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(rt_mutex_trylock,                RT_MUTEX,     WRITE, TAKE_IF_1,     MAYBE)
LOCK_FUNCTION(ww_mutex_trylock,                RT_MUTEX,     WRITE, DISGUISE,      MAYBE)
LOCK_FUNCTION(rt_mutex_unlock,                 RT_MUTEX,     WRITE, RELEASE,       ALWAYS)

LOCK_FUNCTION(down_read,                       RWSEM,        READ,  TAKE,          ALWAYS)
LOCK_FUNCTION(down_read_nested,                RWSEM,        READ,  TAKE,          MAYBE)
LOCK_FUNCTION(down_read_non_owner,             RWSEM,        READ,  TAKE,          MAYBE)
LOCK_FUNCTION(down_read_interruptible,         RWSEM,        READ,  TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(down_read_killable,              RWSEM,        READ,  TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(down_read_killable_nested,       RWSEM,        READ,  TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(down_read_trylock,               RWSEM,        READ,  TAKE_IF_1,     ALWAYS)
LOCK_FUNCTION(downgrade_write,                 RWSEM,        READ,  DOWNGRADE,     ALWAYS)
LOCK_FUNCTION(up_read,                         RWSEM,        READ,  RELEASE,       ALWAYS)
LOCK_FUNCTION(up_read_non_owner,               RWSEM,        READ,  RELEASE,       MAYBE)

LOCK_FUNCTION(down_write,                      RWSEM,        WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(down_write_nested,               RWSEM,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_down_write_nest_lock,           RWSEM,        WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(down_write_killable,             RWSEM,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(down_write_killable_nested,      RWSEM,        WRITE, TAKE_IF_0,     MAYBE)
LOCK_FUNCTION(down_write_trylock,              RWSEM,        WRITE, TAKE_IF_1,     ALWAYS)
LOCK_FUNCTION(up_write,                        RWSEM,        WRITE, RELEASE,       ALWAYS)

LOCK_FUNCTION(percpu_down_write,               PERCPU_RWSEM, WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(percpu_up_write,                 PERCPU_RWSEM, WRITE, RELEASE,       ALWAYS)

LOCK_FUNCTION(down,                            SEMAPHORE,    WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(down_interruptible,              SEMAPHORE,    WRITE, TAKE_IF_0,     ALWAYS)
LOCK_FUNCTION(down_killable,                   SEMAPHORE,    WRITE, TAKE_IF_0,     ALWAYS)
LOCK_FUNCTION(down_timeout,                    SEMAPHORE,    WRITE, TAKE_IF_0,     ALWAYS)
LOCK_FUNCTION(down_trylock,                    SEMAPHORE,    WRITE, TAKE_IF_0,     ALWAYS)
LOCK_FUNCTION(up,                              SEMAPHORE,    WRITE, RELEASE,       ALWAYS)

LOCK_FUNCTION(_raw_spin_lock,                  RAW_SPINLOCK, WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(_raw_spin_lock_bh,               RAW_SPINLOCK, WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(_raw_spin_lock_irq,              RAW_SPINLOCK, WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(_raw_spin_lock_irqsave,          RAW_SPINLOCK, WRITE, TAKE,          ALWAYS)
LOCK_FUNCTION(_raw_spin_lock_nested,           RAW_SPINLOCK, WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_raw_spin_lock_irqsave_nested,   RAW_SPINLOCK, WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_raw_spin_lock_nest_lock,        RAW_SPINLOCK, WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_raw_spin_lock_irq_disable,      RAW_SPINLOCK, WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_raw_spin_trylock,               RAW_SPINLOCK, WRITE, TAKE_IF_1,     ALWAYS)
LOCK_FUNCTION(_raw_spin_trylock_bh,            RAW_SPINLOCK, WRITE, TAKE_IF_1,     ALWAYS)
LOCK_FUNCTION(_raw_spin_unlock,                RAW_SPINLOCK, WRITE, RELEASE,       ALWAYS)
LOCK_FUNCTION(_raw_spin_unlock_bh,             RAW_SPINLOCK, WRITE, RELEASE,       ALWAYS)
LOCK_FUNCTION(_raw_spin_unlock_irq,            RAW_SPINLOCK, WRITE, RELEASE,       ALWAYS)
LOCK_FUNCTION(_raw_spin_unlock_irqrestore,     RAW_SPINLOCK, WRITE, RELEASE,       ALWAYS)
LOCK_FUNCTION(_raw_spin_unlock_irq_enable,     RAW_SPINLOCK, WRITE, RELEASE,       MAYBE)

LOCK_FUNCTION(rt_spin_lock,                    RT_SPINLOCK,  WRITE, TAKE,          RT)
LOCK_FUNCTION(rt_spin_lock_nested,             RT_SPINLOCK,  WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(rt_spin_lock_nest_lock,          RT_SPINLOCK,  WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(rt_spin_trylock,                 RT_SPINLOCK,  WRITE, TAKE_IF_1,     RT)
LOCK_FUNCTION(rt_spin_trylock_bh,              RT_SPINLOCK,  WRITE, TAKE_IF_1,     RT)
LOCK_FUNCTION(rt_spin_unlock,                  RT_SPINLOCK,  WRITE, RELEASE,       RT)

LOCK_FUNCTION(_raw_read_lock,                  RWLOCK,       READ,  TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_read_lock_bh,               RWLOCK,       READ,  TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_read_lock_irq,              RWLOCK,       READ,  TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_read_lock_irqsave,          RWLOCK,       READ,  TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_read_trylock,               RWLOCK,       READ,  TAKE_IF_1,     NOT_RT)
LOCK_FUNCTION(_raw_read_unlock,                RWLOCK,       READ,  RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_read_unlock_bh,             RWLOCK,       READ,  RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_read_unlock_irq,            RWLOCK,       READ,  RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_read_unlock_irqrestore,     RWLOCK,       READ,  RELEASE,       NOT_RT)
LOCK_FUNCTION(rt_read_lock,                    RWLOCK,       READ,  TAKE,          RT)
LOCK_FUNCTION(rt_read_trylock,                 RWLOCK,       READ,  TAKE_IF_1,     RT)
LOCK_FUNCTION(rt_read_unlock,                  RWLOCK,       READ,  RELEASE,       RT)

LOCK_FUNCTION(_raw_write_lock,                 RWLOCK,       WRITE, TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_write_lock_bh,              RWLOCK,       WRITE, TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_write_lock_irq,             RWLOCK,       WRITE, TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_write_lock_irqsave,         RWLOCK,       WRITE, TAKE,          NOT_RT)
LOCK_FUNCTION(_raw_write_lock_nested,          RWLOCK,       WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(_raw_write_trylock,              RWLOCK,       WRITE, TAKE_IF_1,     NOT_RT)
LOCK_FUNCTION(_raw_write_unlock,               RWLOCK,       WRITE, RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_write_unlock_bh,            RWLOCK,       WRITE, RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_write_unlock_irq,           RWLOCK,       WRITE, RELEASE,       NOT_RT)
LOCK_FUNCTION(_raw_write_unlock_irqrestore,    RWLOCK,       WRITE, RELEASE,       NOT_RT)
LOCK_FUNCTION(rt_write_lock,                   RWLOCK,       WRITE, TAKE,          RT)
LOCK_FUNCTION(rt_write_lock_nested,            RWLOCK,       WRITE, TAKE,          MAYBE)
LOCK_FUNCTION(rt_write_trylock,                RWLOCK,       WRITE, TAKE_IF_1,     RT)
LOCK_FUNCTION(rt_write_unlock,                 RWLOCK,       WRITE, RELEASE,       RT)
