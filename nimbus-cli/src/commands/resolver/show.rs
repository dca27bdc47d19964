use std::collections::BTreeMap;
use std::fmt;
use std::io::IsTerminal;
use std::time::SystemTime;

use anyhow::Result;
use nimbus_core::__tooling::envelope::format_time;
use nimbus_core::store::{Record, Status, Store, Summary};
use nimbus_core::wire::Base64;
use nimbus_resolver::SqlStore;
use serde_json::{Value, json};

use super::StoreArgs;
use super::filter::{Filter, blocker_of, note_pauses, records_of};
use super::operation::has_open_handoff;
use super::view::{self, clip};
use crate::Exit;
use crate::output::{self, Output, printable};

/// How many of the messages behind a failure are listed.
const MOST_WAITING: usize = 20;
/// How much of an envelope, and of any other text, people are shown.
const MOST_BYTES: usize = 16 << 10;
const MOST_CHARS: usize = 4000;

/// Show one message: its attempts, what operators did, what waits behind it, and its envelope
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb show 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0
  nb show 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0 --raw > envelope.json")]
pub(crate) struct Args {
    /// The message's id
    id: String,
    #[command(flatten)]
    store: StoreArgs,
    /// Only as this endpoint received it
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    /// Write only the bytes that arrived; to a terminal, with control characters spelled out
    #[arg(long, conflicts_with = "format")]
    raw: bool,
    #[command(flatten)]
    output: Output,
}

/// A message at one endpoint.
struct Shown {
    record: Record,
    /// The first of those that it blocks, and one more if there are more.
    waiting: Vec<Summary>,
    /// The id of the failure that it waits behind.
    blocked_by: Option<String>,
    /// The bytes that each edit replaced, by the position of its action.
    edits: BTreeMap<usize, Vec<u8>>,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let shown = args.store.run(async |store| load(store, &args).await)?;
    let Some(first) = shown.first() else {
        return Ok(Exit::Findings);
    };
    if !args.raw {
        let records = Vec::from_iter(shown.iter().map(Shown::json));
        args.output.print(&json!({ "records": records }), || {
            Vec::from_iter(shown.iter().map(Shown::to_string)).join("\n")
        })?;
    } else if std::io::stdout().is_terminal() {
        output::text(spell(&first.record.bytes))?;
    } else {
        output::raw(&first.record.bytes)?;
    }
    Ok(Exit::Fine)
}

async fn load(store: &SqlStore, args: &Args) -> Result<Vec<Shown>> {
    let filter = Filter {
        endpoint: args.endpoint.clone(),
        ..Filter::default()
    };
    let mut shown = Vec::new();
    for summary in records_of(store, &args.id, &filter).await? {
        let endpoint = &summary.endpoint;
        let waiting = match summary.session.as_ref().filter(|_| summary.blocks_session) {
            Some(session) => store.waiting(endpoint, session, MOST_WAITING + 1).await?,
            None => Vec::new(),
        };
        let record = store.record(endpoint, &summary.message_id).await?;
        let blocked_by = blocker_of(store, &summary).await?;
        let edits = store.edits(summary.sequence).await?.into_iter();
        shown.extend(record.map(|record| {
            Shown {
                record,
                waiting,
                blocked_by,
                edits: edits
                    .map(|(action, bytes)| (action, bytes.into()))
                    .collect(),
            }
        }));
    }
    note_pauses(
        store,
        shown.iter().map(|each| &*each.record.summary.endpoint),
    )
    .await?;
    Ok(shown)
}

impl Shown {
    fn first_waiting(&self) -> &[Summary] {
        &self.waiting[..self.waiting.len().min(MOST_WAITING)]
    }

    fn json(&self) -> Value {
        let record = &self.record;
        let attempts = record.attempts.iter().map(|attempt| {
            json!({
                "number": attempt.number,
                "startedAt": format_time(attempt.started_at),
                "finishedAt": format_time(attempt.finished_at),
                "succeeded": Vec::from_iter(attempt.succeeded.iter().map(|name| &**name)),
                "error": attempt.error,
            })
        });
        let actions = record.actions.iter().enumerate().map(|(position, action)| {
            let mut json = json!({ "kind": action.kind.to_string(), "by": action.by, "at": format_time(action.at) });
            if let Some(replaced) = self.edits.get(&position) {
                put_bytes(&mut json, "replaced", replaced);
            }
            json
        });
        let handoffs = record.handoffs.iter().map(|handoff| {
            let end = (handoff.end.as_ref()).map(|end| json!({ "by": end.by, "at": format_time(end.at), "error": end.error }));
            json!({ "label": handoff.label, "attempt": handoff.attempt, "deadline": format_time(handoff.deadline), "end": end })
        });
        let mut json = view::summary_json(&record.summary);
        json["blockedBy"] = json!(self.blocked_by);
        json["attempts"] = attempts.collect();
        json["actions"] = actions.collect();
        json["handoffs"] = handoffs.collect();
        json["waiting"] = self
            .first_waiting()
            .iter()
            .map(view::summary_json)
            .collect();
        json["moreWaiting"] = (self.waiting.len() > MOST_WAITING).into();
        put_bytes(&mut json, "envelope", &record.bytes);
        json
    }

    /// Attempts and actions together, by time.
    fn history(&self) -> Vec<(SystemTime, String)> {
        let attempts = self.record.attempts.iter().map(|attempt| {
            let took = attempt.finished_at.duration_since(attempt.started_at);
            let took = took.unwrap_or_default().as_millis();
            let mut line = format!("attempt {} ({took} ms) ", attempt.number);
            match &attempt.error {
                Some(error) => {
                    line += &format!("failed: {}", clip(error, MOST_CHARS));
                    if !attempt.succeeded.is_empty() {
                        let names = clip(&attempt.succeeded.join(", "), MOST_CHARS);
                        line += &format!(" (succeeded: {names})");
                    }
                }
                None => line += "succeeded",
            }
            (attempt.started_at, line)
        });
        let actions = self
            .record
            .actions
            .iter()
            .enumerate()
            .map(|(position, action)| {
                let edit = if self.edits.contains_key(&position) {
                    "edit and "
                } else {
                    ""
                };
                (
                    action.at,
                    format!("{edit}{} by {}", action.kind, clip(&action.by, 200)),
                )
            });
        let ends = self.record.handoffs.iter().filter_map(|handoff| {
            let end = handoff.end.as_ref()?;
            let (job, by) = (clip(&handoff.label, 200), clip(&end.by, 200));
            Some((
                end.at,
                match &end.error {
                    Some(error) => {
                        format!("handoff {job} failed by {by}: {}", clip(error, MOST_CHARS))
                    }
                    None => format!("handoff {job} completed by {by}"),
                },
            ))
        });
        let mut history = Vec::from_iter(attempts.chain(actions).chain(ends));
        history.sort_by_key(|(at, _)| *at);
        history
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Record { summary, bytes, .. } = &self.record;
        let status = match summary.status {
            status if summary.blocks_session => format!("{status}, and blocks its session"),
            Status::Deferred => "Deferred, behind a failure in its session".to_owned(),
            status => status.to_string(),
        };
        let job = self
            .record
            .handoffs
            .last()
            .filter(|_| has_open_handoff(&self.record));
        let caller = summary
            .caller_answered
            .then(|| view::CALLER_ANSWERED.to_owned());
        for (name, value) in [
            ("Message", Some(&summary.message_id)),
            ("Endpoint", Some(&summary.endpoint)),
            ("Type", Some(&summary.message_type)),
            ("Status", Some(&status)),
            ("Behind", self.blocked_by.as_ref()),
            ("Handed off to", job.map(|handoff| &handoff.label)),
            ("Waits until", summary.waits_until.map(format_time).as_ref()),
            ("Replica", summary.owner.as_ref()),
            ("Note", caller.as_ref()),
            ("Reason", summary.reason.as_ref()),
            ("Session", summary.session.as_ref()),
            ("Conversation", summary.conversation_id.as_ref()),
            ("Received", Some(&format_time(summary.received_at))),
        ] {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                writeln!(f, "{name:14}{}", clip(value, MOST_CHARS))?;
            }
        }

        let history = self.history();
        if !history.is_empty() {
            writeln!(f, "\nHistory")?;
        }
        for (at, line) in history {
            writeln!(f, "  {}  {line}", format_time(at))?;
        }

        if !self.waiting.is_empty() {
            writeln!(f, "\nWaiting behind it")?;
            indent(f, &view::table(self.first_waiting()))?;
        }
        if self.waiting.len() > MOST_WAITING {
            writeln!(
                f,
                "  ... and more: see nb messages --status deferred --session KEY"
            )?;
        }

        if let Some(original) = self.edits.values().next() {
            writeln!(f, "\nBefore it was edited ({} bytes)", original.len())?;
            indent(f, &spell(&original[..original.len().min(MOST_BYTES)]))?;
        }

        writeln!(f, "\nEnvelope ({} bytes)", bytes.len())?;
        indent(f, &spell(&bytes[..bytes.len().min(MOST_BYTES)]))?;
        if bytes.len() > MOST_BYTES {
            writeln!(f, "  ... and more: --raw writes all of it")?;
        }
        Ok(())
    }
}

fn put_bytes(json: &mut Value, name: &str, bytes: &[u8]) {
    match std::str::from_utf8(bytes) {
        Ok(text) => json[name] = text.into(),
        Err(_) => json[format!("{name}Base64")] = json!(Base64::from(bytes.to_vec())),
    }
}

/// So that no line of a stranger's can pass for one of ours.
fn indent(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    (text.lines()).try_for_each(|line| writeln!(f, "  {}", printable(line)))
}

/// Bytes as text, with `\xNN` for those that are not UTF-8.
fn spell(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    (chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))).collect()
}
