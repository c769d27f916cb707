//! The loop that takes the editor's messages.

use crate::answer::{self, complete, diagnostics, hover, navigate, outline};
use crate::file::{File, path_of};
use crate::proofs::{self, Event, Job};
use crate::transport;
use crate::workspace::{Document, Workspace};
use crossbeam_channel::{Sender, select};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as note, Notification as Note};
use lsp_types::request::{self as ask, Request as Ask};
use lsp_types::{
    Diagnostic, LogMessageParams, MessageType, PublishDiagnosticsParams, ShowMessageParams, Uri,
};
use serde_json::{Value, from_value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{error::Error, path::PathBuf, time::Duration};

type Ended = Result<(), Box<dyn Error + Send + Sync>>;

const GONE: &str = "the editor has gone";

/// How long to wait for another message, so that edits which have piled up are checked once.
const PAUSE: Duration = Duration::from_millis(2);

/// What the server needs from its program.
#[derive(Default)]
pub struct Options {
    /// The path and text of each file that an `Include` finds under `@gisel/`.
    pub bundled: &'static [(&'static str, &'static str)],
    /// A folder for the solver's answers, and for copies of the bundled files that the editor can open.
    pub cache: Option<PathBuf>,
}

/// Serves the editor at the other end of standard input and output, until it says to stop.
pub fn serve(options: Options) -> Ended {
    let (connection, reader, writer) = transport::stdio();
    let ended = converse(&connection, options);
    let has_input = !connection.receiver.try_recv().is_err_and(|error| error.is_disconnected());
    drop(connection);
    // If the input was at fault, its reader has ended and knows why.
    for thread in [Some(writer), (!has_input).then_some(reader)].into_iter().flatten() {
        // The reason may quote a whole message.
        let cut_short = |error: std::io::Error| format!("{:.300}", error.to_string());
        thread.join().unwrap_or_else(|panic| resume_unwind(panic)).map_err(cut_short)?;
    }
    ended
}

fn converse(connection: &Connection, options: Options) -> Ended {
    let capabilities = json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "completionProvider": {},
        "definitionProvider": true,
        "documentFormattingProvider": true,
        "documentSymbolProvider": true,
        "hoverProvider": true,
        "referencesProvider": true,
        "workspaceSymbolProvider": true,
    });
    let about = json!({"name": "gisel", "version": env!("CARGO_PKG_VERSION")});
    let (id, _) =
        connection.initialize_start().map_err(|error| match error.channel_is_disconnected() {
            true => GONE.into(),
            false => error.to_string(),
        })?;
    connection.initialize_finish(id, json!({"capabilities": capabilities, "serverInfo": about}))?;

    let (jobs, events) = proofs::start(options.cache.as_ref().map(|cache| cache.join("proofs")))?;
    let (published, edited, complaints) = Default::default();
    let (workspace, out) = (Workspace::new(options), connection.sender.clone());
    let mut server = Server { workspace, out, jobs, published, edited, complaints, is_due: false };
    loop {
        let pause = if server.is_due {
            crossbeam_channel::after(PAUSE)
        } else {
            crossbeam_channel::never()
        };
        select! {
            recv(connection.receiver) -> message => match message.map_err(|_| GONE)? {
                Message::Request(request) if connection.handle_shutdown(&request)? => return Ok(()),
                Message::Request(request) => server.request(request),
                Message::Notification(own) if own.method == note::Exit::METHOD => {
                    return Err("the editor said `exit` before `shutdown`".into());
                }
                Message::Notification(own) => _ = server.guarded(|server| server.notification(own)),
                Message::Response(_) => {}
            },
            recv(events) -> event => server.event(event?),
            recv(pause) -> _ => server.guarded(Server::publish).unwrap_or_default(),
        }
    }
}

struct Server {
    workspace: Workspace,
    out: Sender<Message>,
    jobs: Sender<Job>,
    /// What the editor shows, by path.
    published: BTreeMap<String, Vec<Diagnostic>>,
    /// The files that are owed an answer, even if it is the same as the last.
    edited: BTreeSet<String>,
    /// Each is shown only once.
    complaints: BTreeSet<String>,
    /// Whether the diagnostics may have changed.
    is_due: bool,
}

fn answer<A: Ask>(
    workspace: &Workspace,
    params: Value,
    with: fn(&Workspace, A::Params) -> A::Result,
) -> serde_json::Result<Value> {
    serde_json::to_value(with(workspace, from_value(params)?))
}

fn params<N: Note>(notification: Notification) -> Option<N::Params> {
    from_value(notification.params).ok()
}

impl Server {
    /// If the editor has gone, the loop learns so from its input.
    fn notify<N: Note>(&self, params: N::Params) {
        _ = self.out.send(Notification::new(N::METHOD.into(), params).into());
    }

    fn complain(&mut self, message: String) {
        if self.complaints.insert(message.clone()) {
            self.notify::<note::ShowMessage>(ShowMessageParams {
                typ: MessageType::WARNING,
                message,
            });
        }
    }

    /// A panic is a fault of ours, but it should cost the author only one answer.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Server) -> T) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(|| work(self))).ok();
        crate::forget_parsed_text();
        if result.is_none() {
            self.complain("gisel has met a fault of its own: see the server's log".into());
        }
        result
    }

    fn request(&mut self, Request { id, method, params }: Request) {
        let result = self.guarded(|server| {
            server.workspace.refresh();
            let all = &server.workspace;
            Some(match &*method {
                ask::CodeActionRequest::METHOD => {
                    answer::<ask::CodeActionRequest>(all, params, diagnostics::fixes)
                }
                ask::Completion::METHOD => {
                    answer::<ask::Completion>(all, params, complete::completion)
                }
                ask::DocumentSymbolRequest::METHOD => {
                    answer::<ask::DocumentSymbolRequest>(all, params, outline::outline)
                }
                ask::Formatting::METHOD => {
                    answer::<ask::Formatting>(all, params, answer::formatting)
                }
                ask::GotoDefinition::METHOD => {
                    answer::<ask::GotoDefinition>(all, params, navigate::definition)
                }
                ask::HoverRequest::METHOD => answer::<ask::HoverRequest>(all, params, hover::hover),
                ask::References::METHOD => {
                    answer::<ask::References>(all, params, navigate::references)
                }
                ask::WorkspaceSymbolRequest::METHOD => {
                    answer::<ask::WorkspaceSymbolRequest>(all, params, outline::search)
                }
                _ => return None,
            })
        });
        let refusal =
            |code: ErrorCode, why: String| Response::new_err(id.clone(), code as i32, why);
        let response = match result {
            Some(Some(Ok(value))) => Response { id, response_result: Ok(value) },
            Some(Some(Err(error))) => refusal(ErrorCode::InvalidParams, error.to_string()),
            Some(None) => refusal(ErrorCode::MethodNotFound, format!("unknown method {method}")),
            None => refusal(ErrorCode::InternalError, "gisel has failed".into()),
        };
        _ = self.out.send(response.into());
    }

    /// One that is unknown or malformed cannot be refused, so it is passed over.
    fn notification(&mut self, notification: Notification) -> Option<()> {
        match &*notification.method {
            note::DidOpenTextDocument::METHOD => {
                let new = params::<note::DidOpenTextDocument>(notification)?.text_document;
                let path = self.edit(new.uri, new.version, new.text)?;
                self.workspace.refresh();
                self.workspace.adopt(&path);
            }
            note::DidChangeTextDocument::METHOD => {
                let mut params = params::<note::DidChangeTextDocument>(notification)?;
                let whole = params.content_changes.pop().filter(|change| change.range.is_none())?;
                self.edit(params.text_document.uri, params.text_document.version, whole.text)?;
            }
            note::DidSaveTextDocument::METHOD => {
                self.save(&path_of(
                    &params::<note::DidSaveTextDocument>(notification)?.text_document.uri,
                )?);
            }
            note::DidCloseTextDocument::METHOD => {
                let path = path_of(
                    &params::<note::DidCloseTextDocument>(notification)?.text_document.uri,
                )?;
                self.workspace.documents.remove(&path);
                self.workspace.touch(&path);
            }
            _ => return None,
        }
        self.is_due = true;
        Some(())
    }

    fn edit(&mut self, uri: Uri, version: i32, text: String) -> Option<String> {
        let path = path_of(&uri)?;
        let file = File::new(&path, text).into();
        self.workspace.documents.insert(path.clone(), Document { uri, version, file });
        self.workspace.touch(&path);
        self.edited.insert(path.clone());
        Some(path)
    }

    /// A target with faults waits for a later save, which then proves the changes of both.
    fn save(&mut self, path: &str) {
        self.workspace.touch(path);
        self.workspace.refresh();
        self.workspace.adopt(path);
        for target in self.workspace.targets.iter_mut().filter(|own| own.number(path).is_some()) {
            if target.checked.is_whole && target.files.iter().all(|file| file.slips.is_empty()) {
                let before =
                    std::mem::replace(&mut target.saved, target.checked.model.sources.clone());
                _ = self.jobs.send(Job {
                    root: target.root.clone(),
                    before,
                    checked: target.checked.clone(),
                });
            }
        }
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Verdict(root, rule, failure) => {
                let mut targets = self.workspace.targets.iter_mut();
                let Some(target) = targets.find(|target| target.root == root) else { return };
                self.is_due |= target.unproved.remove(&rule).is_some() || failure.is_some();
                target.unproved.extend(failure.map(|failure| (rule, failure)));
            }
            Event::Done(message) => {
                self.guarded(Server::publish);
                self.notify::<note::LogMessage>(LogMessageParams {
                    typ: MessageType::INFO,
                    message,
                });
            }
            Event::Unable(why) => self.complain(format!("rules are not proved: {why}")),
        }
    }

    fn publish(&mut self) {
        self.is_due = false;
        self.workspace.refresh();
        let mut found = diagnostics::all(&self.workspace);
        let (edited, mut shown) =
            (std::mem::take(&mut self.edited), std::mem::take(&mut self.published));
        let paths = BTreeSet::from_iter(found.keys().chain(shown.keys()).chain(&edited).cloned());
        for path in paths {
            let (diagnostics, old) = (found.remove(&path).unwrap_or_default(), shown.remove(&path));
            let Some(uri) = self.workspace.uri(&path) else { continue };
            let version = self.workspace.documents.get(&path).map(|document| document.version);
            if edited.contains(&path) || old.is_none_or(|old| old != diagnostics) {
                let params = PublishDiagnosticsParams::new(uri, diagnostics.clone(), version);
                self.notify::<note::PublishDiagnostics>(params);
            }
            if !diagnostics.is_empty() {
                self.published.insert(path, diagnostics);
            }
        }
    }
}
