//! Calls compiled functions in a child process, so that a wrong one ends only that.
//!
//! Nothing is promised of the code that is called. What makes the `unsafe` here sound for the command
//! is that only the child runs it, and that the two share only a map of plain bytes.

use std::ffi::c_void;
use std::io::{Error, Result};
use std::ptr::{copy_nonoverlapping, null_mut};

/// A call that takes more seconds of the processor than this is taken never to end.
const MAX_SECONDS: libc::time_t = 5;

/// A function of one pointer, and the bytes that it is to find there.
pub struct Call<'a> {
    pub entry: *const u8,
    pub memory: &'a [u8],
}

/// Memory that is zero at first, and that a child shares.
struct Map {
    start: *mut u8,
    len: usize,
}

impl Map {
    fn new(address: *mut c_void, len: usize) -> Result<Map> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: the address is only a hint, so nothing that is mapped is replaced.
        let start = unsafe { libc::mmap(address, len, access, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(Error::last_os_error())
        } else {
            Ok(Map { start: start.cast(), len })
        }
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        // SAFETY: it was mapped so, and no reference into it is left.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

/// For each call, its memory afterwards or why it did not return. The memory is at `base`.
pub fn run(calls: &[Call], base: usize) -> Vec<std::result::Result<Vec<u8>, String>> {
    let mut results = Vec::new();
    while results.len() < calls.len() {
        match run_until_one_fails(&calls[results.len()..], base) {
            Ok((done, fault)) => results.extend(done.into_iter().map(Ok).chain(fault.map(Err))),
            Err(error) => results.push(Err(format!("it cannot be run: {error}"))),
        }
    }
    results
}

fn run_until_one_fails(calls: &[Call], base: usize) -> Result<(Vec<Vec<u8>>, Option<String>)> {
    // For each call there is room for its memory, and then a byte that says that it has returned.
    let shared = Map::new(null_mut(), calls.iter().map(|call| call.memory.len() + 1).sum())?;
    // SAFETY: other threads may hold locks, so the child calls nothing that takes one, and never returns.
    let child = unsafe { libc::fork() };
    match child {
        ..0 => return Err(Error::last_os_error()),
        // SAFETY: this is the child, and `shared` has that room. `_exit` runs no handlers.
        0 => unsafe { libc::_exit(i32::from(serve(calls, base, &shared).is_none())) },
        _ => {}
    }
    let mut status = 0;
    // SAFETY: the status is a local.
    while unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        let error = Error::last_os_error();
        if error.kind() != std::io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    // SAFETY: the child has ended, so nothing writes to the map any more.
    let mut rest = unsafe { std::slice::from_raw_parts(shared.start, shared.len) };
    let done = calls.iter().map_while(|call| {
        let (memory, after) = rest.split_at(call.memory.len());
        rest = &after[1..];
        (after[0] == 1).then(|| memory.to_vec())
    });
    let done: Vec<_> = done.collect();
    let fault = (done.len() < calls.len()).then(|| {
        match libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)) {
            Some(libc::SIGVTALRM) => "on the host, it does not end".into(),
            Some(signal) => format!("on the host, it ends with signal {signal}"),
            None => format!("it cannot be run, since the address {base:#x} is in use"),
        }
    });
    Ok((done, fault))
}

/// Makes the calls, and puts what each leaves into `shared`.
///
/// # Safety
///
/// Anything may happen to the process, which must be a child that ends afterwards.
unsafe fn serve(calls: &[Call], base: usize, shared: &Map) -> Option<()> {
    let size = calls.iter().map(|call| call.memory.len()).max()?;
    let arena = Map::new(std::ptr::without_provenance_mut(base), size).ok()?;
    (arena.start.addr() == base).then_some(())?;
    let (never, limit) = (
        libc::timeval { tv_sec: 0, tv_usec: 0 },
        libc::timeval { tv_sec: MAX_SECONDS, tv_usec: 0 },
    );
    let mut out = shared.start;
    // SAFETY: the arena and `shared` have room for the bytes that are copied.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            libc::signal(signal, libc::SIG_DFL);
        }
        for Call { entry, memory } in calls {
            libc::setitimer(
                libc::ITIMER_VIRTUAL,
                &libc::itimerval { it_interval: never, it_value: limit },
                null_mut(),
            );
            copy_nonoverlapping(memory.as_ptr(), arena.start, memory.len());
            std::mem::transmute::<*const u8, extern "C" fn(*mut u8)>(*entry)(arena.start);
            copy_nonoverlapping(arena.start, out, memory.len());
            out.add(memory.len()).write_volatile(1);
            out = out.add(memory.len() + 1);
        }
    }
    Some(())
}

#[cfg(test)]
#[test]
fn a_call_that_crashes_is_reported_and_the_others_go_on() {
    extern "C" fn double(memory: *mut u8) {
        // SAFETY: each call below has one byte.
        unsafe { *memory *= 2 };
    }
    let calls = [double as *const u8, std::ptr::dangling(), double as *const u8];
    let results = run(&calls.map(|entry| Call { entry, memory: &[21] }), 0x5000_0000);
    assert_eq!(
        results,
        [Ok(vec![42]), Err("on the host, it ends with signal 11".into()), Ok(vec![42])]
    );
}
