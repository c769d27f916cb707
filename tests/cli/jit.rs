//! The JIT as a library.

use gisel::build::{BuildError, Builder, Callee};
use gisel::emit::{Allocator, Jit};
use gisel::ir::{
    Address, Function, GlobalId, GlobalKind, Operand, Predicate, Reg, Relocation, Signature, Type,
    opcode,
};
use gisel::{Bundled, Target};
use std::mem::transmute;

type Built = Result<Reg, BuildError>;

fn host() -> &'static Target {
    Bundled::for_triple(std::env::consts::ARCH).unwrap().target
}

fn unary() -> Signature {
    Signature::new(&[Type::S64], &[Type::S64])
}

fn body(jit: &Jit, id: GlobalId, result: impl FnOnce(&mut Builder, Reg) -> Built) -> Function {
    let mut function = Function::new();
    let mut build = Builder::for_function(host(), jit.module(), id, &mut function).unwrap();
    let first = build.parameter(0).unwrap();
    let value = result(&mut build, first).unwrap();
    build.ret(&[value]).unwrap();
    function
}

/// Declares and defines a function from one integer to another.
fn define(jit: &mut Jit, name: &str, result: impl FnOnce(&mut Builder, Reg) -> Built) -> GlobalId {
    let id = jit.module_mut().add_function(name, unary());
    let mut function = body(jit, id, result);
    jit.define(id, &mut function).unwrap();
    id
}

fn call(jit: &Jit, id: GlobalId, argument: i64) -> i64 {
    // SAFETY: every function that is called so takes one integer and gives one.
    unsafe { transmute::<*const u8, extern "C" fn(i64) -> i64>(jit.address(id).unwrap())(argument) }
}

/// The access to the page with an address, as the system lists it.
fn access(address: *const u8) -> Option<String> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    maps.lines().find_map(|line| {
        let (start, rest) = line.split_once('-')?;
        let (end, rest) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|bound| usize::from_str_radix(bound, 16).unwrap());
        (start..end).contains(&address.addr()).then(|| rest[..3].to_owned())
    })
}

#[test]
fn more_is_added_to_code_that_has_run_and_no_page_is_writable_and_executable() {
    let mut jit = Jit::new(host()).unwrap();
    let total = jit.module_mut().add_data("total", &5i64.to_le_bytes(), 8);
    let add = define(&mut jit, "add", |build, x| {
        let address = build.address_of(total, 0)?;
        let old = build.load(Type::S64, address)?;
        let new = build.binary(opcode::G_ADD, old, x)?;
        build.store(new, address).map(|_| new)
    });
    jit.link().unwrap();
    assert_eq!(call(&jit, add, 2), 7);

    let table = jit.module_mut().add_data("table", &[0; 8], 8);
    if let GlobalKind::Data { constant, definition: Some(data), .. } =
        &mut jit.module_mut()[table].kind
    {
        *constant = true;
        data.relocations.push(Relocation {
            offset: 0,
            size: 8,
            target: Address::Global(add),
            minus: None,
            addend: 0,
        });
    }
    let twice = define(&mut jit, "twice", |build, x| {
        build.call(add, &[x])?;
        let address = build.address_of(table, 0)?;
        let callee = build.load(Type::P0, address)?;
        Ok(build.call_with(Callee::Address(callee), &unary(), &[x])?[0])
    });
    assert_eq!(jit.address(twice), None);
    jit.link().unwrap();
    assert_eq!((call(&jit, twice, 10), call(&jit, add, 1)), (27, 28));
    let seen = [add, twice, table, total].map(|id| access(jit.address(id).unwrap()).unwrap());
    assert_eq!(seen, ["r-x", "r-x", "r--", "rw-"]);
}

#[test]
fn dropping_frees_the_memory() {
    // Together these would be more addresses than a process has.
    for _ in 0..20_000 {
        drop(Jit::with_capacity(host(), 16 << 30).unwrap());
    }
}

#[test]
fn a_far_host_function_and_far_data_are_reached() {
    extern "C" fn triple(x: i64) -> i64 {
        3 * x
    }
    static FAR: i64 = 1000;
    // Whichever end of so much room is used, the other JIT is far from it.
    let mut jits = [0; 2].map(|_| Jit::with_capacity(host(), 8 << 30).unwrap());
    let mut distances = Vec::new();
    for jit in &mut jits {
        let (callee, far) = (
            jit.module_mut().import_function("triple", unary()),
            jit.module_mut().import_data("far"),
        );
        jit.bind("triple", triple as *const u8);
        jit.bind("far", (&raw const FAR).cast());
        let id = define(jit, "f", |build, x| {
            let (tripled, address) = (build.call(callee, &[x])?[0], build.address_of(far, 0)?);
            let loaded = build.load(Type::S64, address)?;
            build.binary(opcode::G_ADD, tripled, loaded)
        });
        jit.link().unwrap();
        assert_eq!(call(jit, id, 5), 1015);
        distances.push(jit.address(id).unwrap().addr().abs_diff((triple as *const u8).addr()));
    }
    assert!(distances.iter().any(|&distance| distance > 1 << 31), "{distances:x?}");
}

#[test]
fn a_failed_link_changes_nothing_and_can_be_mended() {
    let mut jit = Jit::new(host()).unwrap();
    let absent = jit.module_mut().import_function("absent from any library", unary());
    let later = jit.module_mut().add_function("later", unary());
    let id = define(&mut jit, "f", |build, x| {
        let first = build.call(absent, &[x])?[0];
        Ok(build.call(later, &[first])?[0])
    });
    assert_eq!(
        jit.link().unwrap_err().to_string(),
        "in `f`: nothing defines `absent from any library`"
    );
    extern "C" fn next(x: i64) -> i64 {
        x + 1
    }
    jit.bind("absent from any library", next as *const u8);
    assert_eq!(jit.link().unwrap_err().to_string(), "in `f`: `later` has no code yet");
    assert_eq!(jit.address(id), None);
    let square = |jit: &Jit| body(jit, later, |build, x| build.binary(opcode::G_MUL, x, x));
    let (mut first, mut second) = (square(&jit), square(&jit));
    jit.define(later, &mut first).unwrap();
    assert!(jit.define(later, &mut second).unwrap_err().to_string().contains("twice"));
    jit.link().unwrap();
    assert_eq!(call(&jit, id, 4), 25);

    let mut small = Jit::with_capacity(host(), 1 << 16).unwrap();
    small.module_mut().add_data("large", &[1; 1 << 17], 1);
    assert!(small.link().unwrap_err().to_string().contains("used up"));
}

#[test]
fn a_misused_builder_gets_an_error() {
    let mut jit = Jit::new(host()).unwrap();
    let id = jit.module_mut().add_function("f", unary());
    let import = jit.module_mut().import_function("g", unary());
    let mut refusal =
        |id, mut function: Function| jit.define(id, &mut function).unwrap_err().to_string();
    let started = |finish: &dyn Fn(&mut Function, Reg)| {
        let mut function = Function::new();
        let first =
            Builder::with_signature(host(), &unary(), &mut function).unwrap().parameter(0).unwrap();
        finish(&mut function, first);
        function
    };
    let entry = gisel::ir::Block(0);
    assert!(refusal(id, Function::new()).contains("other parameters"));
    assert!(refusal(GlobalId(9), Function::new()).contains("no such global"));
    assert!(refusal(import, started(&|_, _| {})).contains("does not say that it defines"));
    assert!(refusal(id, started(&|_, _| {})).starts_with("in `f`: "));
    assert!(
        refusal(id, started(&|function, _| _ = function.push(entry, opcode::G_RETURN, &[])))
            .starts_with("in `f`: ")
    );
    let in_no_slot = started(&|function, first| {
        let address = function.add_reg(host(), Type::P0, gisel::ir::Bank::NONE);
        function.push(entry, opcode::G_FRAME_INDEX, &[Operand::def(address), Operand::frame(0)]);
        function.push(entry, opcode::G_STACKRESTORE, &[Operand::reg(address)]);
        function.push(entry, opcode::G_RETURN, &[Operand::reg(first)]);
    });
    assert!(refusal(id, in_no_slot).contains("slot"));
}

#[test]
fn both_allocators_keep_more_values_than_there_are_registers() {
    extern "C" fn same(x: i64) -> i64 {
        x
    }
    for allocator in [Allocator::Scan, Allocator::Backtracking] {
        let mut jit = Jit::new(host()).unwrap();
        (jit.options_mut().allocator, jit.options_mut().check_allocation) = (allocator, true);
        let callee = jit.module_mut().import_function("same", unary());
        jit.bind("same", same as *const u8);
        let id = define(&mut jit, "f", |build, x| {
            let mut values = vec![x];
            for step in 1..50 {
                let step = build.constant(Type::S64, step)?;
                let next = build.binary(opcode::G_ADD, values[values.len() - 1], step)?;
                values.push(build.call(callee, &[next])?[0]);
            }
            values.into_iter().rev().try_fold(x, |sum, value| {
                let (is_less, quotient) = (
                    build.compare(Predicate::SLT, Type::S1, sum, value)?,
                    build.binary(opcode::G_SDIV, sum, x)?,
                );
                let chosen = build.select(is_less, sum, quotient)?;
                build.binary(opcode::G_ADD, chosen, value)
            })
        });
        jit.link().unwrap();
        let values = (0..50i64).rev().map(|step| 3 + step * (step + 1) / 2);
        assert_eq!(
            call(&jit, id, 3),
            values.fold(3, |sum, value| value + if sum < value { sum } else { sum / 3 })
        );
    }
}
