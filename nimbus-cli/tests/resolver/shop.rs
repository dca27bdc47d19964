//! A store with something to look at, and `nb` pointed at it.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nimbus_core::store::{Arrival, Attempt, Change, Outcome, Status, Store};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const FAILED: &str = "0198c5de-0000-7000-8000-000000000001";
pub(crate) const DEFERRED: &str = "0198c5de-0000-7000-8000-000000000002";
pub(crate) const COMPLETED: &str = "0198c5de-0000-7000-8000-000000000003";

pub(crate) struct Shop {
    pub(crate) url: String,
    pub(crate) folder: TempDir,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) bytes: Vec<u8>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Shop {
    /// With no store yet.
    pub(crate) fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let url = format!("sqlite://{}/shop.db", folder.path().display());
        Self { url, folder }
    }

    /// At `billing`, order A-1 is blocked with one message behind it, and A-2 is done.
    pub(crate) fn new() -> Self {
        let shop = Self::empty();
        let changes = [
            Change::Admit(arrival(FAILED, "ChargePayment", "A-1", 0)),
            Change::Admit(arrival(DEFERRED, "RefundPayment", "A-1", 60)),
            Change::Admit(arrival(COMPLETED, "ChargePayment", "A-2", 120)),
            failure(FAILED, "card declined"),
            Change::Finish(Outcome::new(COMPLETED, Status::Completed, at(121))),
        ];
        shop.apply("billing", &changes);
        shop
    }

    pub(crate) fn apply(&self, endpoint: &str, changes: &[Change]) {
        block_on(async {
            let store = nimbus_resolver::connect(&self.url).await.unwrap();
            store.apply(endpoint, changes).await.unwrap();
            store.close().await;
        });
    }

    /// Runs `nb` with these words as arguments.
    pub(crate) fn nb(&self, words: &str) -> Ran {
        self.nb_typing(words, "")
    }

    pub(crate) fn nb_typing(&self, words: &str, typed: &str) -> Ran {
        let mut child = self.command(words).spawn().unwrap();
        // It may have ended without asking.
        let _ = child.stdin.take().unwrap().write_all(typed.as_bytes());
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8(output.stderr).unwrap(),
            bytes: output.stdout,
        }
    }

    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nb"));
        command.args(words.split(' ')).current_dir(&self.folder);
        command
            .env("NIMBUS_STORE", &self.url)
            .env("USER", "ops")
            .env_remove("SUDO_USER");
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(crate) fn json(&self, words: &str) -> Value {
        let ran = self.nb(&format!("{words} --format json"));
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{words}: {}", ran.err))
    }

    /// One field of each message that a listing gives.
    pub(crate) fn column(&self, words: &str, field: &str) -> Vec<String> {
        let page = self.json(words);
        let messages = page["messages"].as_array().unwrap().iter();
        messages
            .map(|m| m[field].as_str().unwrap().to_owned())
            .collect()
    }

    /// Newest first.
    pub(crate) fn statuses(&self) -> Vec<String> {
        self.column("messages", "status")
    }
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(work)
}

/// Seconds after 2026-03-01T08:00:00Z.
fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_772_352_000 + seconds)
}

pub(crate) fn arrival(id: &str, name: &str, order: &str, seconds: u64) -> Arrival {
    let urn = format!("urn:message:Shop.Billing:{name}");
    let envelope = format!(r#"{{"messageType":["{urn}"],"message":{{"orderId":"{order}"}}}}"#);
    let mut arrival = Arrival::new(id, envelope, at(seconds));
    arrival.message_type = urn.into();
    (arrival.session, arrival.ordered) = (Some(order.into()), true);
    arrival.conversation_id = Some(format!("checkout-{order}").into());
    arrival
}

/// It blocks its session.
pub(crate) fn failure(id: &str, reason: &str) -> Change {
    let mut attempt = Attempt::new(1, at(0), at(0) + Duration::from_millis(250));
    attempt.error = Some(reason.to_owned());
    let mut outcome = Outcome::new(id, Status::Failed, at(1));
    (outcome.reason, outcome.attempt) = (Some(reason.to_owned()), Some(attempt));
    outcome.blocks = true;
    Change::Finish(outcome)
}

/// Checks that the manual shows this command with exactly this output.
pub(crate) fn assert_in_manual(words: &str, output: &str) {
    let session = format!("$ nb {words}\n{output}```");
    let manual = include_str!("../../../docs/operating.md");
    assert!(
        manual.contains(&session),
        "docs/operating.md lacks:\n{session}"
    );
}
