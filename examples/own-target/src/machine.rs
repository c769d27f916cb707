//! An emulator. It knows only the bytes, as the machine would.

const MEMORY_BYTES: usize = 1 << 16;
/// The return address that ends a run.
const DONE: u32 = u32::MAX;
const LINK: usize = 14;
const STACK: usize = 15;

/// Loads code at address 0 and calls the function at `entry` with `r1`. Gives `r1` and `r2`.
pub fn run(code: &[u8], entry: u32, argument: u32) -> Result<[u32; 2], String> {
    let mut memory = code.to_vec();
    memory.resize(MEMORY_BYTES, 0);
    let mut regs = [0; 16];
    (regs[1], regs[LINK], regs[STACK]) = (argument, DONE, MEMORY_BYTES as u32);

    let mut next = entry;
    while next != DONE {
        let (here, word) = (next, load(&mut memory, next, 4)?);
        let (d, rest) = (word as usize >> 20 & 15, word as i16 as u32);
        let (a, b) = (regs[word as usize >> 16 & 15], regs[word as usize & 15]);
        let far = here.wrapping_add(rest);
        let size = match word >> 24 {
            21 | 22 => 2,
            23 | 24 => 1,
            _ => 4,
        };
        next += 4;
        match word >> 24 {
            1 => (regs[d], next) = (load(&mut memory, next, 4)?, next + 4),
            2 => regs[d] = a.wrapping_add(b),
            3 => regs[d] = a.wrapping_add(rest),
            4 => regs[d] = a.wrapping_shl(rest),
            5 | 21 | 23 => regs[d] = load(&mut memory, a.wrapping_add(rest), size)?,
            6 | 22 | 24 => cells(&mut memory, a.wrapping_add(rest), size)?
                .copy_from_slice(&regs[d].to_le_bytes()[..size]),
            7 if (regs[d] as i32) >= a as i32 => {}
            7 | 8 => next = far,
            9 => (regs[LINK], next) = (next, far),
            10 => next = regs[LINK],
            11 => regs[d] = a.wrapping_sub(b),
            12 => regs[d] = a.wrapping_mul(b),
            13 => regs[d] = a & b,
            14 => regs[d] = a | b,
            15 => regs[d] = a ^ b,
            16 => regs[d] = a.wrapping_shl(b),
            17 => regs[d] = a.wrapping_shr(b),
            18 => regs[d] = (a as i32).wrapping_shr(b) as u32,
            19 => regs[d] = ((a as i32) < b as i32).into(),
            20 => regs[d] = (a < b).into(),
            _ => return Err(format!("{word:#010x} at {here:#x} is no instruction")),
        }
    }
    Ok([regs[1], regs[2]])
}

fn cells(memory: &mut [u8], address: u32, size: usize) -> Result<&mut [u8], String> {
    let start = address as usize;
    let cells = memory.get_mut(start..start + size).filter(|_| start.is_multiple_of(size));
    cells.ok_or_else(|| format!("{size} bytes cannot be at {address:#x}"))
}

fn load(memory: &mut [u8], address: u32, size: usize) -> Result<u32, String> {
    let bytes = cells(memory, address, size)?;
    Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
}
