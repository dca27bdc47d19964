//! The options that choose messages.

use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use nimbus_core::__tooling::envelope::{canonical_key, parse_time};
use nimbus_core::store::{Query, Status, Store, StoreError, Summary};
use nimbus_resolver::SqlStore;

use super::view::{clip, short_type};
use crate::output;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
pub(crate) struct Filter {
    /// At this endpoint
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    /// Of this type: a name such as ChargePayment, or a URN
    #[arg(long = "type", value_name = "TYPE")]
    message_type: Option<String>,
    /// With this status: pending, completed, failed, deferred, skipped, unsupported, dead-lettered
    #[arg(long)]
    status: Option<Status>,
    /// With this session key
    #[arg(long, value_name = "KEY")]
    session: Option<String>,
    /// In this conversation
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Received at or after this time: an age such as 90s, 15m, 2h or 7d, or 2026-03-01T08:00Z
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    since: Option<SystemTime>,
    /// Received before this time
    #[arg(long, value_name = "WHEN", value_parser = parse_when)]
    until: Option<SystemTime>,
}

impl Filter {
    pub(super) async fn query(&self, store: &SqlStore) -> Result<Query> {
        let mut query = Query::default();
        query.endpoint.clone_from(&self.endpoint);
        if let Some(name) = &self.message_type {
            query.message_type = Some(resolve_type(store, name).await?);
        }
        query.status = self.status;
        query.session = self.session.as_deref().map(canonical);
        query.conversation_id = self.conversation.as_deref().map(canonical);
        (query.since, query.until) = (self.since, self.until);
        Ok(query)
    }
}

/// The bus stores a GUID in one spelling, whichever it arrived in.
pub(super) fn canonical(text: &str) -> String {
    canonical_key(text).into_owned()
}

/// The records of one message among those that match, oldest first: one per endpoint.
pub(super) async fn records_of(store: &SqlStore, id: &str, query: &Query) -> Result<Vec<Summary>> {
    let mut narrowed = query.clone();
    (narrowed.message_id, narrowed.limit) = (Some(canonical(id)), Some(usize::MAX));
    let mut found = store.find(&narrowed).await?;
    found.reverse();
    if found.is_empty() {
        let filtered = *query != Query::default();
        let which = if filtered { " that matches" } else { "" };
        let location = store.location();
        output::note(format_args!("{location} has no message {id}{which}."));
        explain_nothing(store, query).await?;
    }
    Ok(found)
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
pub(crate) async fn resolve_type(store: &SqlStore, name: &str) -> Result<String> {
    let mut known = store.message_types().await?;
    if known.iter().any(|urn| urn == name) {
        return Ok(name.to_owned());
    }
    let ending = format!(":{}", name.to_lowercase());
    known.retain(|urn| urn.to_lowercase().ends_with(&ending));
    if known.len() > 1 {
        let urns = known.iter().map(|urn| clip(urn, 300));
        let urns = Vec::from_iter(urns).join("\n  ");
        bail!("several types are called `{name}`; give one of these URNs:\n  {urns}");
    }
    Ok(known.pop().unwrap_or_else(|| name.to_owned()))
}

/// An age, or an ISO 8601 date or time, which is UTC unless it has an offset.
pub(crate) fn parse_when(text: &str) -> Result<SystemTime, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)];
    let ago = units.into_iter().find_map(|(unit, seconds)| {
        let count: u64 = text.strip_suffix(unit)?.parse().ok()?;
        SystemTime::now().checked_sub(Duration::from_secs(count.checked_mul(seconds)?))
    });
    (ago.or_else(|| parse_time(text)))
        .ok_or("write an age such as 15m, 2h or 7d, or a time such as 2026-03-01T08:00Z")
}
