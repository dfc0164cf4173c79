//! The memory that a job may use.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The address space that an allocator sets aside for each thread, used or not.
const THREAD_RESERVE: u64 = 68 << 20;

/// `limit`, or else what the machine and this process's cgroup have free; within any `ulimit -v`.
pub fn budget(limit: Option<usize>) -> Option<usize> {
    if limit.is_some() && address_limit().is_none() {
        return limit;
    }
    let mut system = System::new().ok()?;
    let own = sysinfo::get_current_pid().ok()?;
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    let process = system.process(own);
    let group = process
        .and_then(|process| process.cgroup_limits())
        .map(|group| group.total_memory.saturating_sub(group.rss));
    let free = system.available_memory().min(group.unwrap_or(u64::MAX));
    let addressable = address_limit().map(|bytes| {
        let unused = bytes.saturating_sub(process.map_or(0, |process| process.virtual_memory()));
        // A growing buffer needs its old and its new place for a moment.
        unused.saturating_sub(THREAD_RESERVE * rayon::current_num_threads() as u64).max(unused / 4)
            / 5
            * 4
    });
    let bytes = limit.map_or(free, |limit| limit as u64).min(addressable.unwrap_or(u64::MAX));
    usize::try_from(bytes).ok().filter(|&bytes| bytes > 0)
}

fn address_limit() -> Option<u64> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    None
}
