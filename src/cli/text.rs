//! Turns a file into text.

use matcher_runtime::mir::MAX_FILE_BYTES;
use memmap2::MmapMut;
use std::io::{self, Read, Seek, SeekFrom};
use std::{fs::File, ops::Deref, panic::resume_unwind, path::Path};

/// From this size on, a file is read in parallel and into huge pages. Faults on small pages would
/// take several times as long as the reading.
const LARGE_BYTES: u64 = 4 << 20;
/// How much is read before a binary file is refused.
const SNIFFED_BYTES: usize = 1024;

type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;
type Str<'a> = &'a str;

self_cell::self_cell! {
    /// Bytes that are known to be UTF-8.
    pub struct Text {
        owner: Bytes,
        #[covariant]
        dependent: Str,
    }
}

/// Why a file gives no text.
pub enum Unread {
    Io(io::Error),
    /// What it seems to be.
    Binary(&'static str),
    BadByteAfter(String),
}

impl From<io::Error> for Unread {
    fn from(error: io::Error) -> Unread {
        Unread::Io(error)
    }
}

impl Text {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path, threads: usize) -> Result<Text, Unread> {
        let (mut source, length): (Box<dyn Read>, _) = if path == "-" {
            (Box::new(io::stdin().lock()), 0)
        } else {
            let file = File::open(path)?;
            let length = file.metadata()?.len();
            (Box::new(file), length)
        };
        let mut bytes = Vec::new();
        source.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut bytes)?;
        if let Some(kind) = binary_kind(&bytes) {
            return Err(Unread::Binary(kind));
        }
        within_limit(length)?;
        if length >= LARGE_BYTES {
            return Text::checked(Box::new(read_in_parts(path, length as usize, threads)?));
        }
        if bytes.len() == SNIFFED_BYTES {
            bytes.reserve_exact(length as usize);
            source.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
            within_limit(bytes.len() as u64)?;
        }
        Text::checked(Box::new(bytes))
    }

    fn checked(bytes: Bytes) -> Result<Text, Unread> {
        Text::try_new(bytes, |bytes| {
            str::from_utf8(bytes).map_err(|error| {
                Unread::BadByteAfter(String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into())
            })
        })
    }

    /// The text with no byte-order mark, and with `\n` at the end of every line.
    pub fn normalized(self) -> Text {
        let text = self.strip_prefix('\u{feff}').unwrap_or(&self);
        // The reader copes with a stray carriage return, so the first line can speak for all.
        let has_returns = text.find(['\r', '\n']).is_some_and(|end| text[end..].starts_with('\r'));
        if text.len() == self.len() && text.ends_with('\n') && !has_returns {
            return self;
        }
        let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
        if !text.ends_with('\n') {
            text.push('\n');
        }
        text.into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Text {
        Text::new(Box::new(text.into_bytes()), |bytes| {
            str::from_utf8(bytes).expect("a string is UTF-8")
        })
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.borrow_dependent()
    }
}

fn within_limit(length: u64) -> io::Result<()> {
    if length > MAX_FILE_BYTES as u64 {
        let message = format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(io::Error::other(message));
    }
    Ok(())
}

fn read_in_parts(path: &Path, length: usize, threads: usize) -> io::Result<MmapMut> {
    let mut bytes = MmapMut::map_anon(length)?;
    #[cfg(target_os = "linux")]
    let _advice_may_be_ignored = bytes.advise(memmap2::Advice::HugePage);
    let share = length.div_ceil(threads);
    let read = |(index, part): (usize, &mut [u8])| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * share) as u64))?;
        file.read_exact(part)
    };
    std::thread::scope(|scope| {
        let mut parts = bytes.chunks_mut(share).enumerate();
        let own = parts.next();
        let others: Vec<_> = parts.map(|part| scope.spawn(move || read(part))).collect();
        own.map_or(Ok(()), read)?;
        others.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|p| resume_unwind(p)))
    })?;
    Ok(bytes)
}

fn binary_kind(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("UTF-16 or UTF-32"),
        [b'B', b'C', 0xc0, 0xde, ..] => Some("LLVM bitcode"),
        [0x1f, 0x8b, ..] => Some("compressed with gzip"),
        _ => bytes.contains(&0).then_some("binary or UTF-16"),
    }
}
