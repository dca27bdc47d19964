//! The options that choose messages.

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use nimbus_core::__tooling::envelope::{canonical_key, parse_time};
use nimbus_core::store::{ActionKind, Query, Status, Store, StoreError, Summary};
use nimbus_resolver::SqlStore;
use nimbus_resolver::operator::{ErrorFilter, Selection};

use super::view::{clip, paused, short_type};
use crate::output;

#[derive(Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filter {
    /// At this endpoint
    #[arg(long, value_name = "NAME")]
    pub endpoint: Option<String>,
    /// Of this type: a name such as ChargePayment, or a URN
    #[arg(long = "type", value_name = "TYPE")]
    pub message_type: Option<String>,
    /// With this status: pending, completed, failed, deferred, skipped, unsupported, dead-lettered
    #[arg(long)]
    pub status: Option<Status>,
    /// Whose error contains this text, in any letter case; * stands for any text
    #[arg(long, value_name = "TEXT", value_parser = not_blank)]
    pub error: Option<String>,
    /// With this session key
    #[arg(long, value_name = "KEY")]
    pub session: Option<String>,
    /// In this conversation
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
    /// Received at or after this time: an age such as 90s, 15m, 2h or 7d, or 2026-03-01T08:00Z
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    pub since: Option<SystemTime>,
    /// Received before this time
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    pub until: Option<SystemTime>,
}

impl Filter {
    /// All but the error, and with a message's id if one is given.
    pub(crate) async fn query(&self, store: &SqlStore, id: Option<&str>) -> Result<Query> {
        let mut query = Query::default();
        if let Some(name) = &self.message_type {
            query.message_type = Some(resolve_type(store, name).await?);
        }
        query.status = self.status;
        query.endpoint = meant(store, self.endpoint.clone(), |q| &mut q.endpoint).await?;
        let key = |text: Option<&str>| text.map(canonical);
        query.message_id = meant(store, key(id), |q| &mut q.message_id).await?;
        query.session = meant(store, key(self.session.as_deref()), |q| &mut q.session).await?;
        let conversation = key(self.conversation.as_deref());
        query.conversation_id = meant(store, conversation, |q| &mut q.conversation_id).await?;
        (query.since, query.until) = (self.since, self.until);
        Ok(query)
    }

    pub(crate) fn errors(&self) -> ErrorFilter {
        let (group, text) = (None, self.error.clone());
        ErrorFilter { group, text }
    }
}

/// A value without the spaces that were pasted around it, unless a stored one has them too.
async fn meant(
    store: &SqlStore,
    typed: Option<String>,
    field: fn(&mut Query) -> &mut Option<String>,
) -> Result<Option<String>, StoreError> {
    let Some(trimmed) =
        (typed.as_deref()).and_then(|text| Some(text.trim()).filter(|t| *t != text))
    else {
        return Ok(typed);
    };
    let mut exact = Query::default();
    exact.limit = Some(1);
    field(&mut exact).clone_from(&typed);
    let is_unknown = store.find(&exact).await?.is_empty();
    Ok(if is_unknown {
        Some(canonical(trimmed))
    } else {
        typed
    })
}

/// An unset variable in a script must not choose every failure.
fn not_blank(text: &str) -> Result<String, &'static str> {
    (!text.trim().is_empty())
        .then(|| text.to_owned())
        .ok_or("give some of the error's words")
}

/// The bus stores a GUID in one spelling, whichever it arrived in.
fn canonical(text: &str) -> String {
    canonical_key(text).into_owned()
}

/// The records of one message among those that match, oldest first: one per endpoint.
pub(super) async fn records_of(
    store: &SqlStore,
    id: &str,
    filter: &Filter,
) -> Result<Vec<Summary>> {
    let mut query = filter.query(store, Some(id)).await?;
    query.limit = Some(usize::MAX);
    let mut found = store.find_in(&query, Some(&filter.errors())).await?;
    found.reverse();
    if found.is_empty() {
        let filtered = *filter != Filter::default();
        let which = if filtered { " that matches" } else { "" };
        let location = store.location();
        output::note(format_args!("{location} has no message {id}{which}."));
        explain_nothing(store, &query).await?;
    }
    Ok(found)
}

/// The message alone, if it allows the action.
pub(crate) async fn select_one(
    store: &SqlStore,
    message: &Summary,
    kind: ActionKind,
) -> Result<Selection, StoreError> {
    let mut query = Query::default();
    query.endpoint = Some(message.endpoint.clone());
    query.message_id = Some(message.message_id.clone());
    store.select(&query, None, kind).await
}

/// The failures that a deferred message waits behind.
pub(crate) async fn blockers_of(
    store: &SqlStore,
    message: &Summary,
) -> Result<Vec<Summary>, StoreError> {
    let mut blockers = Vec::new();
    if message.status == Status::Deferred {
        let mut query = Query::default();
        (query.endpoint, query.session) = (Some(message.endpoint.clone()), message.session.clone());
        for &status in Status::ALL.iter().filter(|status| status.is_failure()) {
            query.status = Some(status);
            let failures = store.find(&query).await?.into_iter();
            blockers.extend(failures.filter(|failure| failure.blocks_session));
        }
    }
    Ok(blockers)
}

/// The id of one of them, for output with room for one: the oldest, and `Failed` before the rest.
pub(super) async fn blocker_of(store: &SqlStore, message: &Summary) -> Result<Option<String>> {
    let blockers = blockers_of(store, message).await?.into_iter();
    let first = blockers.min_by_key(|each| (each.status, each.sequence));
    Ok(first.map(|blocker| blocker.message_id))
}

/// Points out a name that the store has never seen, since it may be mistyped.
pub(super) async fn explain_nothing(store: &SqlStore, query: &Query) -> Result<()> {
    let list = |names: Vec<&str>| clip(&names.join(", "), 500);
    if let Some(name) = &query.endpoint {
        let known = store.counts().await?;
        if !known.is_empty() && known.iter().all(|counts| counts.endpoint != *name) {
            let known = list(known.iter().map(|counts| &*counts.endpoint).collect());
            output::note(format_args!("There is no endpoint `{name}`, only: {known}"));
        }
    }
    if let Some(name) = &query.message_type {
        let known = store.message_types().await?;
        if !known.is_empty() && !known.contains(name) {
            let known = list(known.iter().map(|urn| short_type(urn)).collect());
            output::note(format_args!("There is no type `{name}`, only: {known}"));
        }
    }
    Ok(())
}

/// The URN of the one stored type that `name` is, or is the end of; else `name` itself.
async fn resolve_type(store: &SqlStore, name: &str) -> Result<String> {
    let mut known = store.message_types().await?;
    if known.iter().any(|urn| urn == name) {
        return Ok(name.to_owned());
    }
    let name = name.trim();
    let ending = format!(":{}", name.to_lowercase());
    known.retain(|urn| format!(":{}", urn.to_lowercase()).ends_with(&ending));
    if known.len() > 1 {
        let urns = known.iter().map(|urn| clip(urn, 300));
        let urns = Vec::from_iter(urns).join("\n  ");
        bail!("several types are called `{name}`; give one of these URNs:\n  {urns}");
    }
    Ok(known.pop().unwrap_or_else(|| name.to_owned()))
}

/// An age, or an ISO 8601 date or time, which is UTC unless it has an offset.
pub(crate) fn parse_when(text: &str) -> Result<SystemTime, &'static str> {
    let text = text.trim();
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let ago = units.into_iter().find_map(|(unit, seconds)| {
        let count: u64 = text.strip_suffix(unit)?.parse().ok()?;
        SystemTime::now().checked_sub(Duration::from_secs(count.checked_mul(seconds)?))
    });
    (ago.or_else(|| parse_time(text)))
        .ok_or("write an age such as 15m, 2h or 7d, or a time such as 2026-03-01T08:00Z")
}

/// Points out which of these endpoints are paused, since nothing runs there.
pub(super) async fn note_pauses<'a>(
    store: &SqlStore,
    endpoints: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let endpoints = Vec::from_iter(endpoints);
    for pause in store.pauses().await? {
        if endpoints.contains(&&*pause.endpoint) {
            output::note(paused(&pause));
        }
    }
    Ok(())
}
