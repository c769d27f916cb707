//! The protocol's messages on standard input and output.
//!
//! The library's own transport sets aside as much memory as a header names, before it reads anything.

use lsp_server::{Connection, Message};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use std::io::{self, BufRead, Read};
use std::thread::{self, JoinHandle};

const MAX_HEADER_BYTES: u64 = 4096;
/// Enough for the largest rule file, with its escapes.
const MAX_MESSAGE_BYTES: u64 = 256 << 20;

/// A thread that ends once its stream or its channel does.
pub type Carrier = JoinHandle<io::Result<()>>;

/// A connection, and the threads that read and write for it.
pub fn stdio() -> (Connection, Carrier, Carrier) {
    let ((arrivals, receiver), (sender, departures)) =
        (crossbeam_channel::bounded(0), crossbeam_channel::bounded::<Message>(0));
    let reader = thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = read(&mut input)?
            && arrivals.send(message).is_ok()
        {}
        Ok(())
    });
    let writer = thread::spawn(move || {
        departures.into_iter().try_for_each(|message| message.write(&mut io::stdout().lock()))
    });
    (Connection { sender, receiver }, reader, writer)
}

fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let (mut header, mut limited) = (String::new(), input.by_ref().take(MAX_HEADER_BYTES));
    // It ends at an empty line. Any fault in it but its length is for the library to find.
    while limited.read_line(&mut header)? > 2 && header.ends_with("\r\n") {}
    let fields = header.lines().filter_map(|line| line.split_once(": "));
    let mut lengths = fields.filter(|(name, _)| name.eq_ignore_ascii_case("Content-Length"));
    if limited.limit() == 0
        || lengths.any(|(_, bytes)| bytes.parse().is_ok_and(|bytes: u64| bytes > MAX_MESSAGE_BYTES))
    {
        return Err(io::Error::other("a message is over 256 MiB, or its header over 4 KiB"));
    }
    let mut message = Message::read(&mut header.as_bytes().chain(input))?;
    match &mut message {
        Some(Message::Request(own)) => escape_uri(&mut own.params),
        Some(Message::Notification(own)) => escape_uri(&mut own.params),
        _ => {}
    }
    Ok(message)
}

/// Some editors leave characters in a path that a URI must escape, such as brackets.
fn escape_uri(params: &mut Value) {
    const UNFIT: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'"')
        .add(b'<')
        .add(b'>')
        .add(b'[')
        .add(b'\\')
        .add(b']')
        .add(b'^')
        .add(b'`')
        .add(b'{')
        .add(b'|')
        .add(b'}');
    if let Some(Value::String(uri)) = params.pointer_mut("/textDocument/uri") {
        *uri = utf8_percent_encode(uri, UNFIT).to_string();
    }
}
