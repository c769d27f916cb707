//! The values that instructions are tried on.

use fastrand::Rng;
use matcher_gen::model::Immediate;
use matcher_runtime::expr::mask;

/// Ties, and numbers at the limits of each conversion.
const FLOATS: [f64; 14] = [
    0.0,
    0.5,
    1.0,
    1.5,
    2.5,
    0.1,
    2147483647.5,
    2147483648.0,
    4294967296.0,
    9223372036854775808.0,
    18446744073709551616.0,
    1e-40,
    f64::INFINITY,
    f64::NAN,
];

/// Bits for a register or for memory: awkward as an integer or as a float of some width, or random.
pub fn awkward(rng: &mut Rng, bits: u32) -> u128 {
    let width = if bits > 64 || rng.u8(..4) == 0 { 8 << rng.u32(..4) } else { bits };
    let lanes = (0..128).step_by(width as usize);
    lanes.fold(0, |all, at| all | (lane(rng, width) & mask(width)) << at) & mask(bits)
}

fn lane(rng: &mut Rng, bits: u32) -> u128 {
    let near = |rng: &mut Rng, value: u128| value.wrapping_add_signed(rng.i128(-1..=1));
    let sign = u128::from(rng.bool()) << (bits - 1);
    match rng.u8(..8) {
        0 => near(rng, sign),
        1 => rng.i128(-70..=70) as u128,
        2 => {
            let power = 1 << rng.u32(..bits);
            near(rng, power)
        }
        3..=5 if bits >= 32 => {
            let float = FLOATS[rng.usize(..FLOATS.len())];
            let exact =
                if bits == 32 { (float as f32).to_bits().into() } else { float.to_bits().into() };
            sign | if rng.bool() { exact } else { near(rng, exact) }
        }
        _ => rng.u128(..) >> rng.u32(..128),
    }
}

/// Members of a kind of immediate, shuffled: all of a small kind, or else its ends and some others.
pub fn immediates(rng: &mut Rng, kind: &Immediate) -> Vec<i64> {
    const ALL_UP_TO: u64 = 32;
    const SAMPLE: usize = 16;
    let (least, greatest) = kind.range;
    let belongs = |value: &i64| kind.test.eval(|_| u128::from(*value as u64)) != 0;
    let mut members: Vec<_> = if greatest.abs_diff(least) < ALL_UP_TO {
        (least..=greatest).filter(belongs).collect()
    } else {
        let others = (0..100_000).map(|round| match round % 2 {
            0 => rng.i64(least..=greatest),
            _ => lane(rng, 64) as i64,
        });
        [least, greatest, 0].into_iter().chain(others).filter(belongs).take(SAMPLE).collect()
    };
    rng.shuffle(&mut members);
    members
}
