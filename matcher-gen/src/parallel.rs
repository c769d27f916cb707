//! Shares independent pieces of work among a few threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::thread;

/// The stages that run here take milliseconds, so more threads would cost more than they save.
const MAX_THREADS: usize = 4;
/// Checking recurses, so a helper needs as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;
/// Work on fewer rules or instructions than this is not worth a thread.
const LEAST_SHARED: usize = 200;

/// Asking the system reads several files.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));

/// The result of `work` for each item, in their order. `size` counts the rules or instructions in all.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    map_beside(items, size, work, || ())
}

/// As [`map`], but this thread does `first` while the others begin.
pub fn map_beside<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a T) -> R + Sync,
    first: impl FnOnce(),
) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    share(items, size, work, first, |result| results.push(result));
    results
}

/// As [`map`], but this thread hands each result to `take` while the others work ahead.
pub fn stream<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a T) -> R + Sync,
    take: impl FnMut(R),
) {
    share(items, size, work, || (), take);
}

fn share<'a, T: Sync, R: Send>(
    items: &'a [T],
    size: usize,
    work: impl Fn(&'a T) -> R + Sync,
    first: impl FnOnce(),
    mut take: impl FnMut(R),
) {
    let threads = if size < LEAST_SHARED { 1 } else { items.len().min(*THREADS) };
    let next = AtomicUsize::new(0);
    let take_turn = &|| {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, work(items.get(index)?)))
    };
    thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        // If a thread cannot be started, the others do its share.
        let start = |_| {
            let sender = sender.clone();
            let help = move || std::iter::from_fn(take_turn).all(|done| sender.send(done).is_ok());
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, help).ok()
        };
        let helpers: Vec<_> = (1..threads).filter_map(start).collect();
        drop(sender);
        first();
        let (mut waiting, mut taken) = (Vec::from_iter(items.iter().map(|_| None)), 0);
        let any_result =
            || finished.try_recv().ok().or_else(take_turn).or_else(|| finished.recv().ok());
        while let Some((index, result)) = any_result() {
            waiting[index] = Some(result);
            while let Some(result) = waiting.get_mut(taken).and_then(Option::take) {
                take(result);
                taken += 1;
            }
        }
        for helper in helpers {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_however_long_each_takes() {
        let items: Vec<u64> = (0..1000).collect();
        let uneven = |&item: &u64| {
            (0..item % 7).for_each(|_| thread::yield_now());
            item
        };
        for size in [0, LEAST_SHARED] {
            assert_eq!(map(&items, size, uneven), items);
        }
    }

    #[test]
    #[should_panic(expected = "item 500")]
    fn a_panic_reaches_the_caller() {
        let items: Vec<u64> = (0..1000).collect();
        map(&items, LEAST_SHARED, |&item| assert!(item != 500, "item 500"));
    }
}
