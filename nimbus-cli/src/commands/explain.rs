use anyhow::{Result, bail};
use nimbus_core::__tooling::evolution::ChangeKind;
use nimbus_core::catalog::Rule;
use serde_json::json;

use crate::{
    Exit,
    output::{self, Output},
};

/// Explain a rule, or list them all
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  nb explain
  nb explain multiple-consumers")]
pub(crate) struct Args {
    /// The rule's id, as a report shows it in brackets
    id: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let Some(id) = args.id else {
        args.output.print(&Rule::all(), overview)?;
        return Ok(Exit::Fine);
    };
    if let Some(change) = ChangeKind::ALL.iter().find(|change| change.id() == id) {
        let (summary, fix) = (change.meaning(), change.advice());
        args.output.print(
            &json!({ "id": id, "summary": summary, "explanation": fix }),
            || match fix {
                "" => format!("change[{id}]: {summary}"),
                _ => format!("change[{id}]: {summary}\n\nWhere it breaks someone, {fix}."),
            },
        )?;
        return Ok(Exit::Fine);
    }
    let Some(rule) = Rule::find(&id) else {
        bail!("there is no rule `{id}`; these exist:\n{}", overview());
    };
    args.output.print(rule, || {
        let Rule { id, severity, .. } = rule;
        format!("{severity}[{id}]: {}\n\n{}", rule.summary, rule.explanation)
    })?;
    Ok(Exit::Fine)
}

fn overview() -> String {
    let rows = Rule::all().iter().map(|rule| {
        let severity = rule.severity.to_string();
        [rule.id.to_owned(), severity, rule.summary.to_owned()]
    });
    output::table(["RULE", "SEVERITY", "FINDS"], rows)
}
