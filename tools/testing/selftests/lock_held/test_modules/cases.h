/* SPDX-License-Identifier: GPL-2.0 */
/* CASE(name, lock, mode, how to take it, how to release it). Locks are free beforehand. */

CASE(mutex_lock, test_mutex, W, mutex_lock(&test_mutex), mutex_unlock(&test_mutex))
CASE(mutex_lock_nested, test_mutex, W,
	mutex_lock_nested(&test_mutex, 1),
	mutex_unlock(&test_mutex))
CASE(mutex_lock_io, test_mutex, W, mutex_lock_io(&test_mutex), mutex_unlock(&test_mutex))
CASE(mutex_lock_interruptible, test_mutex, W,
	WARN_ON(mutex_lock_interruptible(&test_mutex)),
	mutex_unlock(&test_mutex))
CASE(mutex_lock_killable, test_mutex, W,
	WARN_ON(mutex_lock_killable(&test_mutex)),
	mutex_unlock(&test_mutex))
CASE(mutex_trylock, test_mutex, W,
	WARN_ON(!mutex_trylock(&test_mutex)),
	mutex_unlock(&test_mutex))
CASE(mutex_nest_lock, test_mutex, W,
	mutex_lock(&outer_mutex); mutex_lock_nest_lock(&test_mutex, &outer_mutex),
	mutex_unlock(&test_mutex); mutex_unlock(&outer_mutex))
CASE(out_of_order, test_mutex, W,
	mutex_lock(&outer_mutex); mutex_lock(&test_mutex); mutex_unlock(&outer_mutex),
	mutex_unlock(&test_mutex))
CASE(dec_and_mutex_lock, test_mutex, W,
	atomic_set(&last_ref, 1); atomic_dec_and_mutex_lock(&last_ref, &test_mutex),
	mutex_unlock(&test_mutex))

CASE(ww_mutex_lock, test_ww_mutex, W,
	WARN_ON(ww_mutex_lock(&test_ww_mutex, new_ww_context())), end_ww())
CASE(ww_mutex_lock_interruptible, test_ww_mutex, W,
	WARN_ON(ww_mutex_lock_interruptible(&test_ww_mutex, new_ww_context())), end_ww())
CASE(ww_mutex_trylock, test_ww_mutex, W,
	WARN_ON(!ww_mutex_trylock(&test_ww_mutex, NULL)),
	ww_mutex_unlock(&test_ww_mutex))

CASE(rt_mutex_lock, test_rt_mutex, W,
	rt_mutex_lock(&test_rt_mutex),
	rt_mutex_unlock(&test_rt_mutex))
CASE(rt_mutex_lock_interruptible, test_rt_mutex, W,
	WARN_ON(rt_mutex_lock_interruptible(&test_rt_mutex)),
	rt_mutex_unlock(&test_rt_mutex))
CASE(rt_mutex_lock_killable, test_rt_mutex, W,
	WARN_ON(rt_mutex_lock_killable(&test_rt_mutex)),
	rt_mutex_unlock(&test_rt_mutex))
CASE(rt_mutex_trylock, test_rt_mutex, W,
	WARN_ON(!rt_mutex_trylock(&test_rt_mutex)),
	rt_mutex_unlock(&test_rt_mutex))

CASE(down_read, test_rwsem, R, down_read(&test_rwsem), up_read(&test_rwsem))
CASE(down_read_nested, test_rwsem, R, down_read_nested(&test_rwsem, 1), up_read(&test_rwsem))
CASE(down_read_interruptible, test_rwsem, R,
	WARN_ON(down_read_interruptible(&test_rwsem)),
	up_read(&test_rwsem))
CASE(down_read_killable, test_rwsem, R,
	WARN_ON(down_read_killable(&test_rwsem)),
	up_read(&test_rwsem))
CASE(down_read_killable_nested, test_rwsem, R,
	WARN_ON(down_read_killable_nested(&test_rwsem, 1)),
	up_read(&test_rwsem))
CASE(down_read_trylock, test_rwsem, R,
	WARN_ON(!down_read_trylock(&test_rwsem)),
	up_read(&test_rwsem))
CASE(down_read_twice, test_rwsem, R,
	down_read(&test_rwsem); WARN_ON(!down_read_trylock(&test_rwsem)); up_read(&test_rwsem),
	up_read(&test_rwsem))
CASE(read_for_another_task, test_rwsem, R,
	down_read_non_owner(&test_rwsem),
	work_on_cpu(0, up_read_elsewhere, NULL))
CASE(downgrade_write, test_rwsem, R,
	down_write(&test_rwsem); downgrade_write(&test_rwsem),
	up_read(&test_rwsem))
CASE(down_write, test_rwsem, W, down_write(&test_rwsem), up_write(&test_rwsem))
CASE(down_write_nested, test_rwsem, W, down_write_nested(&test_rwsem, 1), up_write(&test_rwsem))
CASE(down_write_killable, test_rwsem, W,
	WARN_ON(down_write_killable(&test_rwsem)),
	up_write(&test_rwsem))
CASE(down_write_killable_nested, test_rwsem, W,
	WARN_ON(down_write_killable_nested(&test_rwsem, 1)),
	up_write(&test_rwsem))
CASE(down_write_trylock, test_rwsem, W,
	WARN_ON(!down_write_trylock(&test_rwsem)),
	up_write(&test_rwsem))
CASE(down_write_nest_lock, test_rwsem, W,
	down_write(&outer_rwsem); down_write_nest_lock(&test_rwsem, &outer_rwsem),
	up_write(&test_rwsem); up_write(&outer_rwsem))

CASE(percpu_down_write, test_percpu, W,
	percpu_down_write(&test_percpu),
	percpu_up_write(&test_percpu))

CASE(down, test_semaphore, W, down(&test_semaphore), up(&test_semaphore))
CASE(down_interruptible, test_semaphore, W,
	WARN_ON(down_interruptible(&test_semaphore)),
	up(&test_semaphore))
CASE(down_killable, test_semaphore, W,
	WARN_ON(down_killable(&test_semaphore)),
	up(&test_semaphore))
CASE(down_trylock, test_semaphore, W,
	WARN_ON(down_trylock(&test_semaphore)),
	up(&test_semaphore))
CASE(down_timeout, test_semaphore, W,
	WARN_ON(down_timeout(&test_semaphore, HZ)),
	up(&test_semaphore))
CASE(up_by_another_task, test_semaphore, W,
	down(&test_semaphore),
	work_on_cpu(0, up_elsewhere, NULL))

CASE(spin_lock, test_spinlock, W, spin_lock(&test_spinlock), spin_unlock(&test_spinlock))
CASE(spin_lock_nested, test_spinlock, W,
	spin_lock_nested(&test_spinlock, 1),
	spin_unlock(&test_spinlock))
CASE(spin_trylock, test_spinlock, W,
	WARN_ON(!spin_trylock(&test_spinlock)),
	spin_unlock(&test_spinlock))
CASE(spin_lock_bh, test_spinlock, W,
	spin_lock_bh(&test_spinlock),
	spin_unlock_bh(&test_spinlock))
CASE(spin_lock_irq, test_spinlock, W,
	spin_lock_irq(&test_spinlock),
	spin_unlock_irq(&test_spinlock))
CASE(spin_lock_irqsave, test_spinlock, W,
	spin_lock_irqsave(&test_spinlock, irq_flags),
	spin_unlock_irqrestore(&test_spinlock, irq_flags))
CASE(spin_trylock_bh, test_spinlock, W,
	WARN_ON(!spin_trylock_bh(&test_spinlock)),
	spin_unlock_bh(&test_spinlock))
CASE(spin_lock_irqsave_nested, test_spinlock, W,
	spin_lock_irqsave_nested(&test_spinlock, irq_flags, 1),
	spin_unlock_irqrestore(&test_spinlock, irq_flags))
CASE(spin_lock_nest_lock, test_spinlock, W,
	spin_lock(&outer_spinlock); spin_lock_nest_lock(&test_spinlock, &outer_spinlock),
	spin_unlock(&test_spinlock); spin_unlock(&outer_spinlock))
CASE(dec_and_lock, test_spinlock, W,
	atomic_set(&last_ref, 1); atomic_dec_and_lock(&last_ref, &test_spinlock),
	spin_unlock(&test_spinlock))

CASE(raw_spin_lock, test_raw, W, raw_spin_lock(&test_raw), raw_spin_unlock(&test_raw))
CASE(raw_spin_lock_nested, test_raw, W,
	raw_spin_lock_nested(&test_raw, 1),
	raw_spin_unlock(&test_raw))
CASE(raw_spin_trylock, test_raw, W,
	WARN_ON(!raw_spin_trylock(&test_raw)),
	raw_spin_unlock(&test_raw))
CASE(raw_spin_lock_bh, test_raw, W, raw_spin_lock_bh(&test_raw), raw_spin_unlock_bh(&test_raw))
CASE(raw_spin_lock_irq, test_raw, W,
	raw_spin_lock_irq(&test_raw),
	raw_spin_unlock_irq(&test_raw))
CASE(raw_spin_lock_irqsave, test_raw, W,
	raw_spin_lock_irqsave(&test_raw, irq_flags),
	raw_spin_unlock_irqrestore(&test_raw, irq_flags))

CASE(read_lock, test_rwlock, R, read_lock(&test_rwlock), read_unlock(&test_rwlock))
CASE(read_trylock, test_rwlock, R,
	WARN_ON(!read_trylock(&test_rwlock)),
	read_unlock(&test_rwlock))
CASE(read_lock_bh, test_rwlock, R, read_lock_bh(&test_rwlock), read_unlock_bh(&test_rwlock))
CASE(read_lock_irq, test_rwlock, R, read_lock_irq(&test_rwlock), read_unlock_irq(&test_rwlock))
CASE(read_lock_irqsave, test_rwlock, R,
	read_lock_irqsave(&test_rwlock, irq_flags),
	read_unlock_irqrestore(&test_rwlock, irq_flags))
/* A queued rwlock allows a second read only if in_interrupt(), as with bottom halves off. */
CASE(read_twice_bh, test_rwlock, R,
	read_lock_bh(&test_rwlock); read_lock(&test_rwlock); read_unlock(&test_rwlock),
	read_unlock_bh(&test_rwlock))
CASE(write_lock, test_rwlock, W, write_lock(&test_rwlock), write_unlock(&test_rwlock))
CASE(write_lock_nested, test_rwlock, W,
	write_lock_nested(&test_rwlock, 1),
	write_unlock(&test_rwlock))
CASE(write_trylock, test_rwlock, W,
	WARN_ON(!write_trylock(&test_rwlock)),
	write_unlock(&test_rwlock))
CASE(write_lock_bh, test_rwlock, W, write_lock_bh(&test_rwlock), write_unlock_bh(&test_rwlock))
CASE(write_lock_irq, test_rwlock, W,
	write_lock_irq(&test_rwlock),
	write_unlock_irq(&test_rwlock))
CASE(write_lock_irqsave, test_rwlock, W,
	write_lock_irqsave(&test_rwlock, irq_flags),
	write_unlock_irqrestore(&test_rwlock, irq_flags))

CASE(second_of_name, namespace_sem, R, down_read(&namespace_sem), up_read(&namespace_sem))
CASE(shy_read, shy_spinlock, R, down_read(READ_ONCE(shy)), up_read(READ_ONCE(shy)))
CASE(shy_write, shy_spinlock, W, down_write(READ_ONCE(shy)), up_write(READ_ONCE(shy)))
CASE(at_offset, struct_mutex, W,
	mutex_lock(&test_struct.mutex),
	mutex_unlock(&test_struct.mutex))
CASE(on_heap_mutex, heap_mutex, W, mutex_lock(&heap->mutex), mutex_unlock(&heap->mutex))
CASE(on_heap_rwsem, heap_rwsem, R, down_read(&heap->rwsem), up_read(&heap->rwsem))
CASE(on_heap_semaphore, heap_semaphore, W, down(&heap->semaphore), up(&heap->semaphore))
CASE(on_heap_spinlock, heap_spinlock, W,
	spin_lock(&heap->spinlock),
	spin_unlock(&heap->spinlock))
