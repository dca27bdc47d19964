//! What the commands that carry out an [`Operation`] share.

use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use nimbus_core::store::{Record, Store};
use nimbus_resolver::SqlStore;
use serde_json::json;

use super::StoreArgs;
use super::filter::{Filter, records_of};
use super::operation::Operation;
use super::view::clip;
use crate::Exit;
use crate::output::{self, Output};

// The options of a command that changes a store, to flatten into its arguments.
#[derive(Debug, clap::Args)]
pub(super) struct Operator {
    #[command(flatten)]
    pub store: StoreArgs,
    /// Who to name in the history [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    #[command(flatten)]
    pub output: Output,
}

impl Operator {
    pub(super) fn name(&self) -> String {
        let users = ["SUDO_USER", "USER", "LOGNAME", "USERNAME"].map(std::env::var);
        let user = users.into_iter().flatten().find(|name| !name.is_empty());
        (self.by.clone().or(user)).unwrap_or_else(|| "nb".to_owned())
    }

    pub(super) async fn carry_out(&self, store: &SqlStore, operation: &Operation) -> Result<Exit> {
        if let Some(why) = operation.refusal(store).await? {
            output::note(why);
            return self.report(None);
        }
        let changed = operation
            .apply(store, &self.name(), SystemTime::now())
            .await;
        if !changed.context("it may have been done all the same: look before you repeat it")? {
            output::note("Someone else was first.");
            return self.report(None);
        }
        self.report(Some(operation.report()))
    }

    pub(super) fn report(&self, done: Option<String>) -> Result<Exit> {
        let text = done.as_deref().unwrap_or("Nothing was changed.");
        self.output
            .print(&json!({ "changed": done.is_some() }), || text)?;
        Ok(Exit::findings_if(done.is_none()))
    }
}

/// The one record of a message that `is_wanted`, or a note that none is `such`.
pub(super) async fn one_record(
    store: &SqlStore,
    (id, endpoint): (&str, Option<&str>),
    such: &str,
    is_wanted: impl Fn(&Record) -> bool,
) -> Result<Option<Record>> {
    let filter = Filter {
        endpoint: endpoint.map(str::to_owned),
        ..Filter::default()
    };
    let (all, mut wanted) = (records_of(store, id, &filter).await?, Vec::new());
    for message in &all {
        let record = store.record(&message.endpoint, &message.message_id).await?;
        wanted.extend(record.filter(&is_wanted));
    }
    if wanted.len() > 1 {
        let endpoints = Vec::from_iter(wanted.iter().map(|each| clip(&each.summary.endpoint, 255)));
        bail!(
            "{id} is {such} at several endpoints: choose one of {} with --endpoint",
            endpoints.join(", ")
        );
    }
    for message in all.iter().filter(|_| wanted.is_empty()) {
        let (status, endpoint) = (message.status, clip(&message.endpoint, 255));
        output::note(format_args!(
            "{id} is {status} at {endpoint}, and not {such}."
        ));
    }
    Ok(wanted.pop())
}
