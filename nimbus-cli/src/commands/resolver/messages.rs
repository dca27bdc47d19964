use anyhow::Result;
use serde_json::json;

use super::filter::{Filter, explain_nothing, note_pauses};
use super::{StoreArgs, view};
use crate::Exit;
use crate::output::Output;

/// List the messages in a store, newest first
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb messages --store sqlite://shop.db --status failed
  nb messages --endpoint billing --session A-1
  nb messages --error 'card was declined'
  nb messages --type ChargePayment --since 2h --format json")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
    /// The most messages to list
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Go on from an earlier page, which ends with the number to pass
    #[arg(long, value_name = "NUMBER")]
    before: Option<u64>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    filter: Filter,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    args.store.run(async |store| {
        let limit = args.limit as usize;
        let mut query = args.filter.query(store, None).await?;
        // One more tells whether there is another page.
        (query.before, query.limit) = (args.before, Some(limit.saturating_add(1)));
        let mut page = store.find_in(&query, Some(&args.filter.errors())).await?;
        let next = (page.len() > limit).then(|| page[limit - 1].sequence);
        page.truncate(limit);

        let messages = Vec::from_iter(page.iter().map(view::summary_json));
        let json = json!({ "messages": messages, "nextBefore": next });
        args.output.print(&json, || match next {
            _ if page.is_empty() => "No messages match.".to_owned(),
            Some(next) => format!(
                "{}\nFor older ones, add --before {next}",
                view::table(&page)
            ),
            None => view::table(&page),
        })?;
        let endpoints = page.iter().map(|message| &*message.endpoint);
        note_pauses(store, endpoints.chain(query.endpoint.as_deref())).await?;
        if page.is_empty() {
            explain_nothing(store, &query).await?;
        }
        Ok(Exit::Fine)
    })
}
