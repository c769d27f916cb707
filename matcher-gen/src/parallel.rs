//! Shares independent pieces of work among a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// The stages that run here take milliseconds, so more threads would cost more than they save.
const MAX_THREADS: usize = 4;
/// Checking recurses, so a helper needs as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;
/// Work on fewer rules or instructions than this is not worth a thread.
const LEAST_SHARED: usize = 200;

/// The result of `work` for each item, in their order. `size` counts the rules or instructions in all.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    if size < LEAST_SHARED {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut results = thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        let start =
            |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_turns).ok();
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        let mut results = take_turns();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_cached_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
