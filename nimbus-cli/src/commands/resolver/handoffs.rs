use anyhow::Result;
use nimbus_core::__tooling::envelope::format_time;
use nimbus_resolver::operator::OpenHandoff;
use serde_json::json;

use super::operate::{Operator, one_record};
use super::operation::{Operation, has_open_handoff};
use super::view::{clip, first_of, short_type, summary_json, to_the_second};
use crate::Exit;

/// List the messages that wait for an outside job, the nearest deadline first, or end one's wait
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb handoffs
  nb handoffs --complete 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0
  nb handoffs --fail 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0 --reason 'the import was lost'")]
pub(crate) struct Args {
    /// Say that the job of the message with this id has succeeded
    #[arg(long, value_name = "ID", group = "end")]
    complete: Option<String>,
    /// Say that it has failed
    #[arg(long, value_name = "ID", group = "end", requires = "reason")]
    fail: Option<String>,
    /// Why it has failed
    #[arg(
        long,
        value_name = "TEXT",
        requires = "fail",
        conflicts_with = "complete"
    )]
    reason: Option<String>,
    /// Where several endpoints wait with that message
    #[arg(long, value_name = "NAME", requires = "end")]
    endpoint: Option<String>,
    /// The most to list
    #[arg(long, default_value_t = 50, conflicts_with = "end", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    #[command(flatten)]
    operator: Operator,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let (operator, limit) = (&args.operator, args.limit as usize);
    operator.store.run(async |store| {
        if let Some(id) = args.complete.as_ref().or(args.fail.as_ref()) {
            let named = (&**id, args.endpoint.as_deref());
            let Some(record) = one_record(store, named, "handed off", has_open_handoff).await?
            else {
                return operator.report(None);
            };
            let operation = Operation::EndHandoff(record, args.reason.clone());
            return operator.carry_out(store, &operation).await;
        }
        let mut open = store.handoffs(limit + 1).await?;
        let more = open.len() > limit;
        open.truncate(limit);
        let json = open.iter().map(|each| {
            let mut json = summary_json(&each.summary);
            json["label"] = json!(each.handoff.label);
            json["deadline"] = json!(format_time(each.handoff.deadline));
            json
        });
        let json = json!({ "handoffs": Vec::from_iter(json), "more": more });
        let headings = ["ID", "DEADLINE", "ENDPOINT", "TYPE", "SESSION", "JOB"];
        (operator.output).print(&json, || {
            first_of("open handoffs", headings, open.iter().map(row), more)
        })?;
        Ok(Exit::Fine)
    })
}

fn row(
    OpenHandoff {
        summary, handoff, ..
    }: &OpenHandoff,
) -> [String; 6] {
    [
        clip(&summary.message_id, 64),
        to_the_second(handoff.deadline),
        clip(&summary.endpoint, 64),
        clip(short_type(&summary.message_type), 40),
        clip(summary.session.as_deref().unwrap_or("-"), 40),
        clip(&handoff.label, 60),
    ]
}
