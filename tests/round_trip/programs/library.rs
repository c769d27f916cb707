//! Ordinary Rust: collections, formatting, wide arithmetic, threads and unwinding.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicI8, AtomicU16, AtomicU64, Ordering::*};
use std::sync::{Arc, Mutex};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

fn descend(levels: u32) -> u32 {
    let _größe = Noisy(["even", "odd"][levels as usize % 2]);
    DEPTH.set(DEPTH.get() + 1);
    if levels == 0 { [7, 8, 9][opaque(3)] } else { descend(levels - 1) + 1 }
}

/// Unlike `black_box`, this needs no inline assembly, which most IR translators refuse.
fn opaque<T: Copy>(value: T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(&value) }
}

/// Each expression is a function, so that one which LLVM cannot legalize takes no other with it.
macro_rules! show {
    ($a:ident $b:ident: $type:ty; $($result:expr),*) => {$(
        println!("{:?}", opaque::<fn($type, $type) -> _>(|$a, $b| { _ = ($a, $b); $result })($a, $b));
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => {$(for (a, b) in [(<$type>::MAX / 3 + 5, !6), (!99, 3)] {
        show! { a b: $type;
            a.checked_mul(b), a.overflowing_add(b), a.overflowing_sub(b), a.saturating_add(b),
            b.saturating_sub(a), a.leading_zeros(), b.trailing_zeros(), a.count_ones(),
            a.swap_bytes(), b.reverse_bits(), a.rotate_left(b as u32), b / a, b % a, a.abs_diff(b),
            a.cmp(&b), a.min(b), a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a as f32,
            (b as f64 * 1.5) as $type
        }
    })*};
}

macro_rules! floats {
    ($($type:ty)*) => {$(for (x, y) in [(2.5, -0.75), (-0.5, <$type>::NAN)] {
        show! { x y: $type;
            x.floor(), y.ceil(), x.round(), y.trunc(), x.round_ties_even(), x.min(y), y.abs(),
            x.copysign(y), x.mul_add(y, x), x % y, x.powi(3), x.sqrt(), x.partial_cmp(&y),
            x.total_cmp(&y), y.classify(), -x, y as i32
        }
    })*};
}

fn main() {
    integers!(u8 i16 u32 i64 u128);
    floats!(f32 f64);

    let text = opaque("the quick brown fox jumps over the lazy dog — twice, the fox");
    let mut counts = HashMap::new();
    text.split(' ').for_each(|word| *counts.entry(word.to_uppercase()).or_insert(0) += 1);
    println!("{:?}", counts.into_iter().collect::<BTreeMap<_, u32>>());
    let mut letters: Vec<char> = text.chars().filter(|letter| !letter.is_whitespace()).collect();
    letters.sort();
    letters.dedup();
    println!("{}", String::from_iter(letters));
    println!("{:?} {:#?}", "12x".parse::<i32>(), "0.1".parse::<f64>());

    let shared = Arc::new((Mutex::new(0), AtomicU64::new(1), AtomicU16::new(9), AtomicI8::new(0)));
    let threads = [1, 2, 3].map(|step| {
        let shared = Arc::clone(&shared);
        std::thread::spawn(move || {
            *shared.0.lock().unwrap() += step;
            shared.1.fetch_xor(16 << step, AcqRel);
            shared.2.fetch_max(step as u16 * 4, SeqCst);
            shared.3.fetch_min(-step as i8, Relaxed);
        })
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap());
    println!("{} {}", shared.2.swap(3, SeqCst), shared.3.fetch_nand(5, Release));
    println!("{:?} {shared:?}", shared.2.compare_exchange(3, 4, Acquire, Relaxed));

    std::panic::set_hook(Box::new(|_| println!("panicking")));
    let caught = std::panic::catch_unwind(|| descend(opaque(3)));
    println!("{} at depth {}", caught.is_err(), DEPTH.get());
}
