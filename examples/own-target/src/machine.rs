//! An emulator. It knows only the bytes, as the machine would.

const MEMORY_WORDS: usize = 1 << 14;
/// The return address that ends a run.
const DONE: u32 = u32::MAX;
const LINK: usize = 14;
const STACK: usize = 15;

/// Loads code at address 0 and calls the function at `entry` with `r1`. Gives `r1` and `r2`.
pub fn run(code: &[u8], entry: u32, argument: u32) -> Result<[u32; 2], String> {
    let (words, _) = code.as_chunks();
    let mut memory: Vec<u32> = words.iter().map(|&word| u32::from_le_bytes(word)).collect();
    memory.resize(MEMORY_WORDS, 0);
    let mut regs = [0; 16];
    (regs[1], regs[LINK], regs[STACK]) = (argument, DONE, 4 * MEMORY_WORDS as u32);

    let mut next = entry;
    while next != DONE {
        let (here, word) = (next, *cell(&mut memory, next)?);
        let (d, rest) = (word as usize >> 20 & 15, word as i16 as u32);
        let (a, b) = (regs[word as usize >> 16 & 15], regs[word as usize & 15]);
        let far = here.wrapping_add(rest);
        next += 4;
        match word >> 24 {
            1 => (regs[d], next) = (*cell(&mut memory, next)?, next + 4),
            2 => regs[d] = a.wrapping_add(b),
            3 => regs[d] = a.wrapping_add(rest),
            4 => regs[d] = a.wrapping_shl(rest),
            5 => regs[d] = *cell(&mut memory, a.wrapping_add(rest))?,
            6 => *cell(&mut memory, a.wrapping_add(rest))? = regs[d],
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

fn cell(memory: &mut [u32], address: u32) -> Result<&mut u32, String> {
    let cell = memory.get_mut(address as usize / 4).filter(|_| address.is_multiple_of(4));
    cell.ok_or_else(|| format!("there is no word at {address:#x}"))
}
