//! All that the JIT asks of the operating system and the C library. The crate's `unsafe` is here.
//!
//! An [`Arena`] is one private mapping, which starts out writable and never moves. Its pages are
//! given out once each, from the bottom up. Those below `used` may hold code that is running, or
//! variables that it is changing, so nothing here ever refers to them again: the only slice that is
//! made covers the pages above, which nobody else has an address of. A page is made executable only
//! in the step that makes it read-only, and is never changed after that.
//!
//! Writing the code through a mapped file would save system calls, but a process that forks would
//! then share that file with its child.
#![allow(unsafe_code)]

use crate::error::{Error, Result};
use alloc::{ffi::CString, vec::Vec};
use core::ffi::{c_int, c_void};
use core::ptr::null_mut;

unsafe extern "C" {
    fn __clear_cache(start: *mut c_void, end: *mut c_void);
    fn __register_frame(table: *const c_void);
    fn __deregister_frame(table: *const c_void);
}

/// After the first link, small ones take so many bytes ahead: one call costs less than a fault for each page.
const AHEAD: usize = 128 << 10;

fn failure(what: &str) -> Error {
    Error::unsupported(format_args!("cannot {what}: {}", std::io::Error::last_os_error()))
}

/// The address of a symbol in the program or in a library that it has loaded.
pub fn find_symbol(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends with a NUL, and outlives the call.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then(|| address.expose_provenance())
}

/// The sizes of the three parts of what one link adds. Each is a whole number of pages.
#[derive(Clone, Copy)]
pub struct Parts {
    pub variables: usize,
    pub constants: usize,
    pub code: usize,
}

pub struct Arena {
    start: *mut u8,
    size: usize,
    used: usize,
    /// How far memory has been asked for.
    backed: usize,
    pub page: usize,
    /// The unwind tables that the C library has been told of.
    registered: Vec<usize>,
}

// SAFETY: it owns its mapping, and neither that nor a registration belongs to a thread.
unsafe impl Send for Arena {}

impl Arena {
    /// Sets addresses aside. They take memory only once they are written.
    pub fn new(size: usize) -> Result<Arena> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: neither call touches memory that exists.
        let (start, page) = unsafe {
            let start =
                libc::mmap(null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            (start, libc::sysconf(libc::_SC_PAGESIZE))
        };
        if start == libc::MAP_FAILED {
            return Err(failure("map the JIT's memory"));
        }
        Ok(Arena {
            start: start.cast(),
            size,
            used: 0,
            backed: 0,
            page: page.max(1) as usize,
            registered: Vec::new(),
        })
    }

    /// The address of the first page that is not given out.
    pub fn next(&self) -> usize {
        self.start.expose_provenance() + self.used
    }

    /// The first bytes from there on. They are zeros, if whoever wrote them last cleaned up.
    pub fn spare(&mut self, bytes: usize) -> Result<&mut [u8]> {
        if bytes > self.size - self.used {
            return Err(Error::unsupported(format_args!(
                "the JIT's {} bytes are used up",
                self.size
            )));
        }
        if self.used != 0 && bytes < AHEAD && self.used + bytes > self.backed {
            self.backed = (self.used + bytes + AHEAD).next_multiple_of(self.page).min(self.size);
            // SAFETY: the range lies in the mapping, and its contents stay. An old kernel refuses, harmlessly.
            unsafe {
                let next = self.start.add(self.used).cast();
                libc::madvise(next, self.backed - self.used, libc::MADV_POPULATE_WRITE);
            }
        }
        // SAFETY: they lie in the mapping, are writable, and are not given out.
        Ok(unsafe { core::slice::from_raw_parts_mut(self.start.add(self.used), bytes) })
    }

    /// Gives out the next pages. `unwind_table` is the offset of one in the code, which must be whole.
    pub fn publish(&mut self, parts: Parts, unwind_table: Option<usize>) -> Result<()> {
        let total = parts.code + parts.constants + parts.variables;
        let (start, code) = (self.spare(total)?.as_mut_ptr(), total - parts.code);
        self.used += total;
        let protect = |offset: usize, bytes: usize, access: c_int| {
            // SAFETY: these pages lie in the mapping, and no reference to them is left.
            let is_done = bytes == 0
                || unsafe { libc::mprotect(start.add(offset).cast(), bytes, access) } == 0;
            if is_done { Ok(()) } else { Err(failure("protect the JIT's memory")) }
        };
        protect(parts.variables, parts.constants, libc::PROT_READ)?;
        protect(code, parts.code, libc::PROT_READ | libc::PROT_EXEC)?;
        // SAFETY: the range is mapped. The table stays as it is until `drop` takes it back.
        unsafe {
            __clear_cache(start.add(code).cast(), start.add(total).cast());
            if let Some(offset) = unwind_table.filter(|offset| (code..total).contains(offset)) {
                __register_frame(start.add(offset).cast());
                self.registered.push(self.used - total + offset);
            }
        }
        Ok(())
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: each table was registered once. Whoever calls the code has promised that it is over.
        unsafe {
            self.registered
                .iter()
                .rev()
                .for_each(|&offset| __deregister_frame(self.start.add(offset).cast()));
            libc::munmap(self.start.cast(), self.size);
        }
    }
}
