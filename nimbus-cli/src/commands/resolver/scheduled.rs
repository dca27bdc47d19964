use anyhow::Result;
use nimbus_core::__tooling::envelope::{canonical_key, format_time};
use nimbus_core::store::Timer;
use serde_json::json;

use super::operate::Operator;
use super::operation::Operation;
use super::view::{clip, first_of, short_type, timer_key, to_the_second};
use crate::Exit;

/// List the messages that are scheduled for later, the next first, or cancel one
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb scheduled --limit 500
  nb scheduled --cancel 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0")]
pub(crate) struct Args {
    /// Cancel the message with this id, so that it is never sent
    #[arg(long, value_name = "ID")]
    cancel: Option<String>,
    /// The most to list
    #[arg(long, default_value_t = 50, conflicts_with = "cancel", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    operator: Operator,
}

pub(crate) fn run(
    Args {
        cancel,
        limit,
        operator,
    }: Args,
) -> Result<Exit> {
    operator.store.run(async |store| {
        if let Some(id) = &cancel {
            let operation = Operation::Cancel(canonical_key(id.trim()).into_owned());
            return operator.carry_out(store, &operation).await;
        }
        let mut timers = store.scheduled(limit as usize + 1).await?;
        let more = timers.len() > limit as usize;
        timers.truncate(limit as usize);
        let json = timers.iter().map(|timer| {
            json!({
                "messageId": timer.message_id,
                "dueAt": format_time(timer.due),
                "sender": timer.sender,
                "messageType": timer.message_type,
                "session": timer_key(timer),
                "error": timer.error,
            })
        });
        let json = json!({ "scheduled": Vec::from_iter(json), "more": more });
        let headings = ["ID", "DUE", "SENDER", "TYPE", "SESSION", "ERROR"];
        (operator.output).print(&json, || {
            first_of("scheduled messages", headings, timers.iter().map(row), more)
        })?;
        Ok(Exit::Fine)
    })
}

fn row(timer: &Timer) -> [String; 6] {
    [
        clip(&timer.message_id, 64),
        to_the_second(timer.due),
        clip(&timer.sender, 64),
        clip(short_type(&timer.message_type), 40),
        clip(timer_key(timer).unwrap_or("-"), 40),
        clip(timer.error.as_deref().unwrap_or_default(), 60),
    ]
}
