//! Starts a program as the C library would. To run the user's code is what the command is for, so
//! the `unsafe` here promises only that each address is called as the program declares it.

use super::Args;
use crate::native::{Built, Native};
use crate::{failure::Failure, output};
use matcher_emit::Jit;
use matcher_runtime::ir::{Global, GlobalKind, Structor};
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{mem::transmute, time::Instant};

/// `main` may take fewer arguments, and so may a constructor.
type Entry = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) -> c_int;

/// The room for code, besides that for data.
const CODE_BYTES: u64 = 256 << 20;

/// `__dso_handle`. C++ passes its address to `__cxa_atexit`, to say whose destructor it registers.
static HANDLE: usize = 0;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn at_quick_exit(function: extern "C" fn()) -> c_int;
}

fn c_string(text: &OsStr) -> Result<CString, Failure> {
    CString::new(text.as_bytes()).map_err(|_| Failure::usage("an argument holds a NUL"))
}

pub fn load_library(library: &OsStr) -> Result<(), Failure> {
    // SAFETY: the name ends with a NUL, and so does the reason, which is there after a failure.
    unsafe {
        if libc::dlopen(c_string(library)?.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL).is_null() {
            return Err(Failure::input(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
    }
    Ok(())
}

fn link<'a>(native: &Native<'a>, built: Built) -> Result<Jit<'a>, matcher_emit::Error> {
    let room = |global: &Global| match global.kind {
        GlobalKind::Data { size, .. } if global.is_defined() => {
            size.min(1 << 32) + u64::from(global.align)
        }
        _ => 0,
    };
    let mut jit = Jit::with_capacity(
        native.target,
        (CODE_BYTES + built.module.globals.iter().map(room).sum::<u64>()) as usize,
    )?;
    *jit.module_mut() = built.module;
    // These are linked into each program, and are not in the shared C library.
    jit.bind("atexit", libc::atexit as *const u8);
    jit.bind("at_quick_exit", at_quick_exit as *const u8);
    jit.bind("pthread_atfork", libc::pthread_atfork as *const u8);
    jit.bind("__dso_handle", (&raw const HANDLE).cast());
    built.functions.into_iter().try_for_each(|(id, code)| jit.add(id, code).map(drop))?;
    jit.link().map(|()| jit)
}

/// Whether a global means something only to a linker or a loader, which gather sections.
fn needs_linker(global: &Global) -> bool {
    const RUN: [&str; 5] = [".init_array", ".fini_array", ".preinit_array", ".ctors", ".dtors"];
    let is_run = |section: &str| RUN.iter().any(|name| section.starts_with(name));
    let is_bound = ["__start_", "__stop_"].iter().any(|end| global.name.starts_with(end));
    if global.is_defined() { global.section.as_deref().is_some_and(is_run) } else { is_bound }
}

/// Returns only if the program cannot be started.
pub fn become_program(native: &Native, args: &Args) -> Result<(), Failure> {
    let built = native.build()?;
    native.write_listing(&built)?;
    if let Some(Global { name, .. }) = built.module.globals.iter().find(|own| needs_linker(own)) {
        let (place, name) = (native.place_of(Some(name)), name.escape_debug());
        let what = format!("{place}: `{name}` needs a linker to gather its section: use `compile`");
        return Err(Failure::input(what));
    }
    let mut structors = built.module.constructors.iter().chain(&built.module.destructors);
    if let Some(own) = structors.find(|own| !built.module[own.function].is_defined()) {
        let place = native.place_of(Some(&built.module[own.function].name));
        let what = "a constructor or destructor must be defined in the module: use `compile`";
        return Err(Failure::input(format!("{place}: {what}")));
    }
    let is_main = |id: &_| built.module[*id].name == "main";
    let main = built.functions.iter().map(|&(id, _)| id).find(is_main);
    let main = main.ok_or_else(|| {
        Failure::input(format!("{}: the module defines no `main`", native.input.name))
    })?;
    // Some C libraries have no separate libm, so a failure is no error.
    _ = load_library("libm.so.6".as_ref());
    args.library.iter().try_for_each(|library| load_library(library))?;
    let (mut stats, start) = (built.stats, Instant::now());
    let jit = link(native, built).map_err(|error| native.refusal(error))?;
    stats.link = start.elapsed();
    output::write_stats(args.stats.as_deref(), &stats.json())?;

    let words = [args.input.as_os_str()].into_iter().chain(args.arguments.iter().map(|own| &**own));
    let words = words
        .map(|word| Ok(c_string(word)?.into_raw().cast_const()))
        .collect::<Result<Vec<_>, Failure>>()?;
    let (count, list) = (words.len() as c_int, [words, vec![std::ptr::null()]].concat());
    let in_order = |list: &[Structor]| {
        let mut list = list.to_vec();
        list.sort_by_key(|own| own.priority);
        list.into_iter().filter_map(|own| jit.address(own.function)).collect::<Vec<_>>()
    };
    let (constructors, destructors) =
        (in_order(&jit.module().constructors), in_order(&jit.module().destructors));
    // SAFETY: each address is that of a function of the program. `exit` does not return, so the
    // JIT and the arguments last as long as the process.
    unsafe {
        // Rust's runtime ignores this signal, and C's does not.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        for destructor in destructors {
            libc::atexit(transmute::<*const u8, extern "C" fn()>(destructor));
        }
        let call = |address: *const u8| {
            transmute::<*const c_void, Entry>(address.cast())(count, list.as_ptr(), environ)
        };
        constructors.into_iter().for_each(|constructor| _ = call(constructor));
        let status = jit.address(main).map_or(0, call);
        let gives_status =
            jit.module()[main].signature().is_some_and(|own| !own.results.is_empty());
        libc::exit(if gives_status { status } else { 0 })
    }
}
