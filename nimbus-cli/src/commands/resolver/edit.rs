use std::path::PathBuf;

use anyhow::{Context, Result};
use nimbus_core::__tooling::text::decode_text;
use nimbus_core::store::Record;

use super::operate::{Operator, one_record};
use super::operation::{Operation, why_no_edit};
use super::revision::{Part, Revision};
use super::view::clip;
use crate::{Exit, files, output};

/// Give a failed message a new body, checked against its contract, and resubmit it
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb edit 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0 body.json
  nb show 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0 --raw > envelope.json
  nb edit 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0 envelope.json --envelope")]
pub(crate) struct Args {
    /// The message's id
    id: String,
    /// The new body, as JSON
    file: PathBuf,
    /// The file replaces the whole envelope
    #[arg(long)]
    envelope: bool,
    /// Go on even if the consumer would ignore some of it, such as an unknown field
    #[arg(long)]
    allow_warnings: bool,
    /// Where it has failed at several endpoints
    #[arg(long, value_name = "NAME")]
    endpoint: Option<String>,
    #[command(flatten)]
    operator: Operator,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let bytes = files::read(&args.file)?;
    let text =
        decode_text(&bytes).with_context(|| format!("cannot read {}", args.file.display()))?;
    let part = if args.envelope {
        Part::Envelope
    } else {
        Part::Body
    };
    let operator = &args.operator;
    operator.store.run(async |store| {
        let has_failed = |record: &Record| record.summary.status.is_failure();
        let named = (&*args.id, args.endpoint.as_deref());
        let Some(record) = one_record(store, named, "a failure", has_failed).await? else {
            return operator.report(None);
        };
        if let Some(why) = why_no_edit(store, &record.summary).await? {
            output::note(why);
            return operator.report(None);
        }
        let revision = Revision::of(store, &record, part, &text).await?;
        for (label, lines) in [("error", &revision.errors), ("warning", &revision.warnings)] {
            (lines.iter())
                .for_each(|line| output::note(format_args!("{label}: {}", clip(line, 1000))));
        }
        if !revision.errors.is_empty() {
            return operator.report(None);
        }
        if !revision.warnings.is_empty() && !args.allow_warnings {
            output::note("To go on all the same, add --allow-warnings.");
            return operator.report(None);
        }
        (operator.carry_out(store, &Operation::Edit(record, revision.bytes))).await
    })
}
