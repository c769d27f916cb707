//! Talks to `gisel lsp` as an editor would. The fuzzer's tests and a benchmark use it too.
#![allow(dead_code, reason = "each of its users needs only a part")]

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// Only a server that hangs takes so long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    pub server: Child,
    messages: mpsc::Receiver<Message>,
    /// The folder that the names of files start from.
    pub folder: PathBuf,
    texts: BTreeMap<String, String>,
    diagnostics: BTreeMap<String, Vec<Value>>,
    /// The number of the last request or version.
    count: i32,
    _cache: tempfile::TempDir,
}

impl Client {
    pub fn start(gisel: impl AsRef<Path>, folder: &Path) -> Client {
        let (mut command, cache) = (Command::new(gisel.as_ref()), tempfile::tempdir().unwrap());
        command.arg("lsp").env("XDG_CACHE_HOME", cache.path());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        let all = std::iter::from_fn(move || Message::read(&mut output).ok()?);
        std::thread::spawn(move || all.into_iter().all(|message| sender.send(message).is_ok()));
        let (texts, diagnostics, folder) = (BTreeMap::new(), BTreeMap::new(), folder.into());
        let mut client =
            Client { server, messages, folder, texts, diagnostics, count: 0, _cache: cache };
        client.request("initialize", json!({"capabilities": {}})).unwrap();
        client.notify("initialized", json!({}));
        client
    }

    fn send(&mut self, message: Message) {
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params).into());
    }

    /// Reads messages until `take` has the one that it wants. A complaint of the server's is a failure.
    fn wait<T>(&mut self, take: impl Fn(Message) -> Option<T>) -> T {
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("the server should answer");
            if let Message::Notification(Notification { method, params }) = &message {
                assert_ne!(method, "window/showMessage", "{params}");
                if let Some(all) = params["diagnostics"].as_array() {
                    self.diagnostics.insert(params["uri"].as_str().unwrap().into(), all.clone());
                }
            }
            if let Some(wanted) = take(message) {
                return wanted;
            }
        }
    }

    /// The result, or the code of the error.
    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, i32> {
        self.count += 1;
        self.send(Request::new(self.count.into(), method.into(), params).into());
        self.wait(|message| match message {
            Message::Response(response) => Some(response.response_result.map_err(|why| why.code)),
            _ => None,
        })
    }

    pub fn uri(&self, file: &str) -> String {
        format!("file://{}", self.folder.join(file).display())
    }

    /// Opens a file as it is saved, and gives its text.
    pub fn open(&mut self, file: &str) -> String {
        let text = std::fs::read_to_string(self.folder.join(file)).unwrap();
        self.edit(file, &text);
        text
    }

    /// Gives a file a text without saving it, and waits for its diagnostics.
    pub fn edit(&mut self, file: &str, text: &str) -> Vec<Value> {
        self.count += 1;
        let (uri, version) = (self.uri(file), self.count);
        if self.texts.insert(file.into(), text.into()).is_some() {
            let (document, change) =
                (json!({"uri": uri, "version": version}), json!({"text": text}));
            let params = json!({"textDocument": document, "contentChanges": [change]});
            self.notify("textDocument/didChange", params);
        } else {
            let document =
                json!({"uri": uri, "languageId": "ron", "version": version, "text": text});
            self.notify("textDocument/didOpen", json!({"textDocument": document}));
        }
        let is_answer = |own: &Notification| own.params["version"] == version;
        self.wait(|message| {
            matches!(message, Message::Notification(own) if is_answer(&own)).then_some(())
        });
        self.diagnostics[&uri].clone()
    }

    /// Saves a file, and waits for the summary of the proofs.
    pub fn save(&mut self, file: &str) -> String {
        std::fs::write(self.folder.join(file), &self.texts[file]).unwrap();
        self.notify("textDocument/didSave", json!({"textDocument": {"uri": self.uri(file)}}));
        self.wait(|message| match message {
            Message::Notification(own) => Some(own.params["message"].as_str()?.to_owned()),
            _ => None,
        })
    }

    /// What a file shows once the server has sent all that it is sending.
    pub fn shown(&mut self, file: &str) -> Vec<Value> {
        self.request("sync", Value::Null).unwrap_err();
        self.diagnostics.get(&self.uri(file)).cloned().unwrap_or_default()
    }

    /// Asks about the place at an offset in an open file.
    pub fn ask(&mut self, question: &str, file: &str, offset: usize) -> Value {
        let before = &self.texts[file][..offset];
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": column});
        let params = json!({
            "textDocument": {"uri": self.uri(file)},
            "position": position,
            "range": {"start": position, "end": position},
            "context": {"includeDeclaration": false, "diagnostics": [], "triggerKind": 1},
            "options": {"tabSize": 2, "insertSpaces": true},
        });
        self.request(&format!("textDocument/{question}"), params).unwrap()
    }

    /// The same for the `|` in a piece of the file's text.
    pub fn ask_at(&mut self, question: &str, file: &str, piece: &str) -> Value {
        let start = self.texts[file].find(&piece.replace('|', "")).expect(piece);
        self.ask(question, file, start + piece.find('|').unwrap())
    }

    /// Asks the server to stop, and says whether it did so in good order.
    pub fn stop(mut self) -> bool {
        self.request("shutdown", Value::Null).unwrap();
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().success()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
