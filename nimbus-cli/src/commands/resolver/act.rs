//! What `nb resubmit` and `nb skip` share.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use nimbus_core::store::{ActionKind, Status};
use nimbus_resolver::SqlStore;
use nimbus_resolver::operator::Selection;
use serde_json::json;

use super::filter::{Filter, blocker_of, explain_nothing, note_pauses, records_of};
use super::operate::Operator;
use super::view::{CALLER_ANSWERED, clip, messages, requests_left_out};
use crate::Exit;
use crate::output;

/// How many different errors a question lists.
const MOST_ERRORS: usize = 40;

#[derive(Debug, clap::Args)]
pub(super) struct Request {
    /// One message's id. Without it, every message that matches the filters
    id: Option<String>,
    #[command(flatten)]
    operator: Operator,
    /// Every message that allows it, with no filter
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Do not ask before acting on a filter's matches
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    filter: Filter,
}

impl Request {
    pub(super) fn run(self, kind: ActionKind) -> Result<Exit> {
        self.operator.store.run(async |store| {
            let filter = &self.filter;
            if self.id.is_none() && *filter == Filter::default() && !self.all {
                bail!("say what to {kind}: an id, a filter such as --status failed, or --all")
            }
            let query = filter.query(store, self.id.as_deref()).await?;
            let selection = store.select(&query, Some(&filter.errors()), kind).await?;
            let left_out = requests_left_out(&selection);
            match &self.id {
                Some(id) => check_one(store, id, filter, &selection, kind).await?,
                None if selection.count() == 0 && left_out.is_none() => {
                    output::note(format_args!("No messages match: {}.", only(kind)));
                    explain_nothing(store, &query).await?;
                }
                None => left_out.into_iter().for_each(output::note),
            }
            let matched = selection.count();
            let go_ahead = matched > 0 && (self.id.is_some() || self.yes || ask(&selection, kind)?);
            let mut acted = 0;
            if go_ahead {
                let by = self.operator.name();
                acted = (store.act_on(&selection, &by, SystemTime::now()).await)
                    .context("some messages may be left: run the command again for the rest")?;
            }
            let json = json!({ "action": kind.to_string(), "matched": matched, "acted": acted });
            self.operator.output.print(&json, || {
                let done = match kind {
                    ActionKind::Skip => "Skipped",
                    _ => "Resubmitted",
                };
                let mut text = match acted {
                    0 => "Nothing was changed.".to_owned(),
                    _ => format!("{done} {}.", messages(acted)),
                };
                if go_ahead && acted < matched {
                    text += &format!(
                        " {} had changed in the meantime.",
                        messages(matched - acted)
                    );
                }
                text
            })?;
            note_pauses(store, selection.by_endpoint().map(|(name, _)| name)).await?;
            Ok(Exit::findings_if(acted == 0))
        })
    }
}

/// Refuses an id that names several records, and says why where it names none to act on.
async fn check_one(
    store: &SqlStore,
    id: &str,
    filter: &Filter,
    selection: &Selection,
    kind: ActionKind,
) -> Result<()> {
    let records = records_of(store, id, filter).await?;
    if selection.count() > 1 {
        let endpoints =
            Vec::from_iter(selection.by_endpoint().map(|(name, _)| clip(name, 255))).join(", ");
        bail!("{id} is unresolved at several endpoints: choose one of {endpoints} with --endpoint");
    }
    if kind == ActionKind::Resubmit && records.iter().any(|record| record.caller_answered) {
        output::note(CALLER_ANSWERED);
    }
    for record in records.iter().filter(|_| selection.count() == 0) {
        let why = match record.status {
            Status::Deferred => {
                let blocker = blocker_of(store, record).await?;
                let named = blocker
                    .map(|id| format!(", {}", clip(&id, 255)))
                    .unwrap_or_default();
                format!("resubmit or skip the failure that blocks its session{named}")
            }
            status if status.allows(kind) => "the broker's error queue has it".to_owned(),
            _ => only(kind),
        };
        let (status, endpoint) = (record.status, clip(&record.endpoint, 255));
        output::note(format_args!("{id} is {status} at {endpoint}: {why}."));
    }
    Ok(())
}

fn only(kind: ActionKind) -> String {
    let allowed = Status::ALL.iter().filter(|status| status.allows(kind));
    let allowed = Vec::from_iter(allowed.map(|status| status.as_str())).join(", ");
    format!("{kind} takes only these statuses: {allowed}")
}

fn ask(selection: &Selection, kind: ActionKind) -> Result<bool> {
    let counts = selection
        .by_endpoint()
        .map(|(name, count)| (clip(name, 255), count));
    let counts = Vec::from_iter(counts.map(|(endpoint, count)| format!("{count} at {endpoint}")));
    let (total, counts) = (messages(selection.count()), counts.join(", "));
    let warning = match kind {
        ActionKind::Skip => ", which can never run afterwards",
        _ => "",
    };
    let errors = selection.errors();
    let rows = errors.iter().take(MOST_ERRORS).map(|kind| {
        let error = match &*kind.error {
            "" if kind.status == Status::Deferred => "(waits behind a failure)",
            error => error,
        };
        [
            kind.count.to_string(),
            kind.status.to_string(),
            clip(error, 300),
        ]
    });
    output::note(output::table(["COUNT", "STATUS", "ERROR"], rows));
    if let more @ 1.. = errors.len().saturating_sub(MOST_ERRORS) {
        output::note(format_args!(
            "... and {more} more: --error TEXT chooses among them"
        ));
    }
    output::note(format_args!(
        "This will {kind} {total} ({counts}){warning}. Go on? [y/N]"
    ));
    let mut answer = String::new();
    let read = std::io::stdin().read_line(&mut answer);
    if read.context("cannot read the answer")? == 0 {
        bail!("there was no answer, so nothing was changed: pass --yes to {kind} without asking");
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
