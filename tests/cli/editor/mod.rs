//! `gisel lsp`, on the target that `gisel new` writes.

mod client;
mod diagnostics;
mod questions;

use crate::folder::Folder;
use client::Client;
use serde_json::Value;
use std::process::Command;

const GISEL: &str = env!("CARGO_BIN_EXE_gisel");
const RULES: &str = "toy/rules.ron";
const MACHINE: &str = "toy/machine.ron";

fn new_target() -> (Folder, Client) {
    let folder = Folder::with("");
    folder.run("new toy").succeeds();
    let client = Client::start(GISEL, folder.0.path());
    (folder, client)
}

fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

/// The line of `text` where a range starts, with a `|` at that place.
fn marked(text: &str, range: &Value) -> String {
    let [line, column] = ["line", "character"].map(|key| range["start"][key].as_u64().unwrap());
    let units: Vec<_> = text.lines().nth(line as usize).unwrap().encode_utf16().collect();
    let halves = <[_; 2]>::from(units.split_at(column as usize));
    halves.map(|half| String::from_utf16(half).unwrap()).join("|").trim().into()
}

#[test]
fn it_refuses_what_it_cannot_answer_and_stops_when_asked() {
    let (_folder, mut client) = new_target();
    assert_eq!(client.request("textDocument/rename", Value::Null), Err(-32601));
    assert_eq!(client.request("textDocument/hover", 3.into()), Err(-32602));
    client.notify("textDocument/didChange", 3.into());
    assert!(client.stop());
    Folder::with("nonsense\r\n\r\n").run("lsp").fails(1, &["malformed header"]);
}

#[test]
fn a_damaged_stream_ends_it_with_a_reason() {
    for (stream, reason) in [
        ("", "the editor has gone"),
        ("Content-Length: 99999999999999\r\n\r\n", "over 256 MiB"),
        ("Content-Length: 18446744073709551615\r\n\r\n", "over 256 MiB"),
        (&"Content-Length".repeat(1000), "header over 4 KiB"),
        ("Content-Length: 1\r\n\r\n{", "malformed"),
    ] {
        Folder::with(stream).run("lsp").fails(1, &[reason]);
    }
}

#[test]
#[ignore = "needs Neovim and z3: run scripts/test"]
fn neovim_edits_a_target() {
    let folder = Folder::with("");
    folder.run("new größe/toy").succeeds();
    let script = concat!("luafile ", env!("CARGO_MANIFEST_DIR"), "/tests/cli/editor/neovim.lua");
    let mut neovim = Command::new("nvim");
    neovim.args(["--clean", "--headless", "-n", "rules.ron", "-c", script, "-c", "cquit"]);
    for kind in ["CACHE", "STATE", "DATA"] {
        neovim.env(format!("XDG_{kind}_HOME"), folder.0.path());
    }
    let ended = neovim.env("GISEL", GISEL).current_dir(folder.path("größe/toy")).output().unwrap();
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
}
